"""MySQL, from conda-forge."""

from servers import launch
from servers.mariadb import serve_with


def serve():
    server = launch.conda("mysql-server") / "bin" / "mysqld"
    return serve_with(server, [server, "--initialize-insecure"], "--mysqlx=OFF", "--skip-log-bin")
