"""`state.db`: the database, its migrations, the journal and the wake queue."""
