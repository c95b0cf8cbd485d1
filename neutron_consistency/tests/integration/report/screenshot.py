"""Writes the picture of the report for the README."""

from neutron_consistency.tests.integration.report import browser
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import venvs
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import troubled_cloud


def write_page(cloud):
    """As on a controller, where no path has to be given."""
    command, path = cli.InProcess(cloud), cloud.dir / 'report.html'
    troubled_cloud.fill(cloud, command)
    command.run('report', '--output', path)
    page = path.read_text().replace(f' --config-file={cloud.config_file}', '')
    path.write_text(page.replace(str(cloud.db.path), 'neutron'))
    return path


def main():
    with small_cloud.SmallCloud() as cloud, browser.Browser() as tab:
        tab.open(write_page(cloud), width=1000)
        (height,) = tab.each('#repairs', 'e.offsetTop - 10')
        picture = venvs.ROOT / 'docs/images/report.png'
        picture.write_bytes(tab.screenshot(height))


if __name__ == '__main__':
    main()
