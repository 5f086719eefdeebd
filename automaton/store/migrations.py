"""Bringing `state.db` up to date, and keeping away from any database that is not ours to write."""

import sqlite3
from contextlib import closing
from pathlib import Path

from automaton import disk
from automaton.errors import StorageError
from automaton.home import Home
from automaton.shipped import shipped

APPLICATION_ID = int.from_bytes(b"Atmn")


def migrate(home: Home, folder: Path | None = None) -> int:
    """Apply the numbered scripts that the database lacks, and return its version."""
    scripts = sorted((folder or shipped("migrations")).glob("[0-9][0-9][0-9][0-9]_*.sql"))
    latest = len(scripts)
    with disk.locked(home.lock("migration")):
        version = _version(home.database, latest)
        if version == latest:
            return latest
        home.database.touch(disk.PRIVATE)
        with closing(sqlite3.connect(home.database, isolation_level=None)) as connection:
            if version:
                _copy(connection, home.backups / f"state-v{version}.db")
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(scripts[version:], version + 1):
                _apply(connection, number, script)
    return latest


def too_new(path: Path, version: int, latest: int) -> StorageError:
    return StorageError(
        f"{path} was written by a newer automaton (schema {version}; this one knows {latest}). "
        "It has not been touched. Upgrade automaton and start it again."
    )


def _version(path: Path, latest: int) -> int:
    if not path.exists():
        return 0
    # Read-only, because even closing a writable connection can checkpoint into the file.
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
        application, version, tables = connection.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StorageError(
            f"{path} belongs to another program, so it has not been touched. "
            "Move it away, or set AUTOMATON_HOME to another folder."
        )
    if version > latest:
        raise too_new(path, version, latest)
    return int(version)


def _copy(connection: sqlite3.Connection, target: Path) -> None:
    target.parent.mkdir(mode=0o700, exist_ok=True)
    target.touch(disk.PRIVATE)
    with closing(sqlite3.connect(target)) as copy:
        connection.backup(copy)


def _apply(connection: sqlite3.Connection, number: int, script: Path) -> None:
    try:
        connection.executescript(
            f"BEGIN IMMEDIATE;\n{script.read_text('utf-8')};\n"
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {number}; COMMIT;"
        )
    except sqlite3.Error as error:
        connection.rollback()
        raise StorageError(f"Migration {script.name} failed and was undone: {error}.") from error
