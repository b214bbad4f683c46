from servers.databases import clickhouse, mariadb, mysql, postgres, spark, trino  # noqa: F401
