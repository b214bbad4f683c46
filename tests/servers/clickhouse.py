"""ClickHouse's engine, in this process, behind its usual client. HTTP and login are not tested."""

from contextlib import closing


def serve():
    import clickhouse_connect

    return closing(clickhouse_connect.get_client(interface="chdb"))
