"""Databases and Spark as tables: one module for each system, and SQLAlchemy for all the others."""
