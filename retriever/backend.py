"""What all views of one collection share: the connection, the open collection and its model."""

import secrets
import threading
import time

from retriever.cluster.collection import Collection, create_collection, open_collection
from retriever.cluster.connection import Connection
from retriever.cluster.index import Index
from retriever.errors import ClusterError, NotFoundError
from retriever.models.embedder import Embedder
from retriever.profiles import load_profiles
from retriever.settings import Settings

# An operator can put a credential under document-level security at any time.
_REOPEN_SECONDS = 30


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.connection = Connection(settings)
        self.profiles = load_profiles(settings.prefix, settings.profiles_folder)
        self._preference = secrets.token_hex(4)
        self._lock = threading.Lock()
        self._collection: Collection | None = None
        self._expiry = 0.0
        self._embedder: tuple[str, Embedder] | None = None

    def index(self, create: bool = False) -> Index:
        """The collection without any scope."""
        collection = self._collection
        if collection is None or time.monotonic() > self._expiry:
            self._collection = collection = self._open(create)
            self._expiry = time.monotonic() + _REOPEN_SECONDS
        return Index(self.connection, collection, self.profiles, None, self._preference)

    def forget(self) -> None:
        """Has the next call look at the collection again."""
        self._collection = None

    def embedder(self, collection: Collection) -> Embedder:
        with self._lock:
            if self._embedder is None or self._embedder[0] != collection.index:
                self._embedder = (collection.index, Embedder(self.settings, collection.model))
            return self._embedder[1]

    def _open(self, create: bool) -> Collection:
        if collection := open_collection(self.connection, self.settings):
            return collection
        if not create:
            raise NotFoundError(
                f"There is no collection {self.settings.collection!r}. "
                "Check its name, or fill it first, as with `retriever ingest FOLDER`."
            )
        create_collection(self.connection, self.settings, self.profiles, Embedder(self.settings).identity)
        if collection := open_collection(self.connection, self.settings):
            return collection
        raise ClusterError("The collection was dropped while it was being created. Try again.")
