"""A study's database, and locks that the system frees the moment that their holder dies."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from filelock import FileLock, Timeout
from optuna.storages import RDBStorage

from lightning_magnet.core.errors import InputError
from lightning_magnet.tuning.config import Sweep

# So that the server notices, within about a minute, a machine that lost power or its network.
_KEEP_ALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


class Storage:
    def __init__(self, sweep: Sweep) -> None:
        self._url, self._study = _url_of(sweep), sweep.config.study
        self._postgres = self._url.get_backend_name() == "postgresql"
        try:
            if self._postgres:
                self._engine = sqlalchemy.create_engine(
                    self._url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT"
                )
            # Commands that start together would otherwise all try to create the tables.
            with self._lock("tables", wait=True):
                waiting: dict[str, Any] = (
                    {"pool_pre_ping": True} if self._postgres else {"connect_args": {"timeout": 120}}
                )
                self.optuna = RDBStorage(self._url.render_as_string(hide_password=False), engine_kwargs=waiting)
        except ImportError:
            raise InputError(
                "PostgreSQL needs its driver. Install the 'postgres' extra: pip install '.[postgres]'."
            ) from None
        except sqlalchemy.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", error)).splitlines()[0]
            for secret in filter(None, (self._url.password, self._url.query.get("password"))):
                cause = cause.replace(str(secret), "***")
            raise InputError(f"storage: cannot open the database: {cause}") from None

    def lock(self, name: str, wait: bool = True) -> AbstractContextManager[bool]:
        """Hold the study's lock `name`. Without `wait`, the block is told whether it got it."""
        return self._lock(f"{self._study}/{name}", wait)

    @contextmanager
    def _lock(self, name: str, wait: bool) -> Iterator[bool]:
        key = int.from_bytes(hashlib.sha256(name.encode()).digest()[:7])
        if self._postgres:
            with self._engine.connect() as connection:
                connection.exec_driver_sql(_KEEP_ALIVE)
                take = sqlalchemy.func.pg_advisory_lock if wait else sqlalchemy.func.pg_try_advisory_lock
                yield (
                    connection.scalar(sqlalchemy.select(take(sqlalchemy.cast(key, sqlalchemy.BigInteger)))) is not False
                )
            return
        lock = FileLock(Path(str(self._url.database)).parent / ".locks" / f"{key:x}")
        try:
            lock.acquire(timeout=-1 if wait else 0)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()


def _url_of(sweep: Sweep) -> sqlalchemy.URL:
    if sweep.storage is None:
        return sqlalchemy.URL.create("sqlite", database=str(sweep.folder.absolute() / "study.db"))
    advice = "storage must look like postgresql://USER:PASSWORD@HOST/DATABASE, with the password percent-encoded."
    try:
        url = sqlalchemy.make_url(sweep.storage)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError(advice) from None
    if url.get_backend_name() == "sqlite" and url.database:
        return url
    if url.get_backend_name() not in ("postgresql", "postgres") or "@" in f"{url.host}{url.database}":
        raise InputError(advice)
    return url.set(drivername="postgresql+psycopg")
