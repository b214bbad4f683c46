"""The SQL engine: measures answered by the database that holds the table."""
