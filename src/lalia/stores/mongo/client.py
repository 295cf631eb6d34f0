"""Connects to MongoDB, and limits each call in time."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pymongo import AsyncMongoClient, ReadPreference, WriteConcern, errors, timeout
from pymongo.asynchronous.collection import AsyncCollection

from lalia.project.endpoints.nosql import MongoOptions
from lalia.stores.store import StoreError

T = TypeVar("T")
Document = dict[str, Any]
Collection = AsyncCollection[Document]

CALL_SECONDS = 10.0
_CONNECT_MILLISECONDS = 5000
_FAREWELL_SECONDS = 0.5  # closing tells the server, which may be down
_LOGIN_FAILURES = (13, 18)  # Unauthorized, AuthenticationFailed


class Client:
    def __init__(self, options: MongoOptions) -> None:
        login = {"username": options.username, "password": options.password}
        login["authSource"] = options.auth_source
        if (
            options.username
            and not options.auth_source
            and "authsource=" not in options.url.lower()
        ):
            login["authSource"] = "admin"  # as in Rasa, even if the URL names a database
        given: dict[str, Any] = {key: value for key, value in login.items() if value}
        try:
            self._client: AsyncMongoClient[Document] = AsyncMongoClient(
                options.url, serverSelectionTimeoutMS=_CONNECT_MILLISECONDS, **given
            )
            database = self._client.get_database(
                options.db,
                read_preference=ReadPreference.PRIMARY,
                write_concern=WriteConcern("majority", j=True),
            )
            self.senders, self.pieces, self.deliveries, self.format = (
                database[f"lalia.{options.collection}.{name}"]
                for name in ("senders", "pieces", "deliveries", "format")
            )
        except errors.InvalidName as error:
            raise StoreError(f"MongoDB cannot use this 'db' or 'collection': {error}.") from None
        except (errors.PyMongoError, ValueError, OSError):
            raise StoreError(
                "The 'url' for MongoDB cannot be used. Write mongodb://host:port, check any files "
                "that it names, and give the password as 'password'."
            ) from None

    async def close(self) -> None:
        with timeout(_FAREWELL_SECONDS):
            await self._client.close()

    async def call(self, work: Callable[[], Awaitable[T]]) -> T:
        """On a broken connection the work is done once more, so it must bear repeating."""
        task = asyncio.create_task(_with_one_retry(work))
        try:
            async with asyncio.timeout(CALL_SECONDS):
                return await asyncio.shield(task)
        except (errors.PyMongoError, errors.DocumentTooLarge, OSError) as error:
            raise StoreError(f"MongoDB {_explain(error)}") from None
        finally:
            while task.cancel():  # the driver can miss a cancellation while it looks for a server
                await asyncio.wait([task], timeout=0.05)


async def _with_one_retry(work: Callable[[], Awaitable[T]]) -> T:
    try:
        return await work()
    except errors.ServerSelectionTimeoutError:
        raise
    except errors.ConnectionFailure:
        return await work()


def _explain(error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return f"did not answer within {CALL_SECONDS:g} s."
    if isinstance(error, errors.ConnectionFailure):
        return (
            f"cannot be reached: {str(error).partition(' (configured')[0].partition(', Time')[0]}"
        )
    cause = type(error).__name__  # its text may quote a document
    if isinstance(error, errors.OperationFailure):
        if error.code in _LOGIN_FAILURES:
            return "refused the login. Check 'username', 'password', 'auth_source' and the roles."
        cause = (error.details or {}).get("codeName", f"{cause} {error.code}")
    return f"refused a command ({cause})."
