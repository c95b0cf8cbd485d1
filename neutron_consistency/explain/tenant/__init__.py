"""What blocks a delete, as the project that owns the resource may know it."""
