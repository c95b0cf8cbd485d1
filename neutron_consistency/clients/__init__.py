"""Other services: the REST APIs of Neutron and Nova, and the message bus."""
