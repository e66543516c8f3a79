//! Channel storage on SQLite and PostgreSQL.
