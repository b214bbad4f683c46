"""MongoDB, with a login."""

from contextlib import contextmanager

from pymongo import MongoClient

from servers.launch import HOST, accepts, conda, free_port, running, scratch

USER, PASSWORD = "app", "mongo-secret"


@contextmanager
def serving():
    """The URL of the database `shop`."""
    mongod, port = conda("mongodb") / "bin" / "mongod", free_port()
    with scratch() as folder:
        command = [mongod, "--dbpath", folder, "--bind_ip", HOST, "--port", port, "--auth"]
        command += ["--nounixsocket", "--wiredTigerCacheSizeGB", 0.25]
        with running(command, accepts(port)):
            with MongoClient(HOST, port) as client:
                client.admin.command("createUser", USER, pwd=PASSWORD, roles=["root"])
            yield f"mongodb://{USER}:{PASSWORD}@{HOST}:{port}/shop?authSource=admin"
