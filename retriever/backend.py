"""What all views of one collection share: the connection, the open collection and its model."""

import secrets
import threading
import time

from retriever.cluster.collection import Collection, create_collection, open_collection
from retriever.cluster.connection import Connection
from retriever.cluster.index import PRIMARIES, Index
from retriever.errors import ClusterError, NotFoundError
from retriever.models.embedder import Embedder
from retriever.models.identity import ModelIdentity
from retriever.profiles import load_profiles
from retriever.settings import Settings

# A reindex or a new restriction shows at once. This is for the rest: a lifted restriction, native fusion turned on.
_REOPEN_SECONDS = 30
_REPLICA_LAG_SECONDS = 120
_MODEL_SETTINGS = ("model", "model_folder", "query_prefix", "passage_prefix")


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.connection = Connection(settings)
        self.profiles = load_profiles(settings.prefix, settings.profiles_folder)
        self._preference = secrets.token_hex(4)
        self._lock = threading.Lock()
        self._collection: Collection | None = None
        self._expiry = 0.0
        self._replicas_trusted_from = 0.0
        self._embedders: dict[tuple[str, ModelIdentity], Embedder] = {}
        self._first_models: dict[str, ModelIdentity] = {}  # by lineage

    def index(self, create: bool = False) -> Index:
        """The collection without any scope."""
        collection = self._collection
        if collection is None or time.monotonic() > self._expiry:
            self._collection = collection = self._open(create)
            self._expiry = time.monotonic() + _REOPEN_SECONDS
            self._first_models.setdefault(collection.lineage, collection.model)
        preference = PRIMARIES if time.monotonic() < self._replicas_trusted_from else self._preference
        return Index(self.connection, collection, self.profiles, None, preference)

    def forget(self) -> None:
        """Has the next call look at the collection again."""
        self._collection = None

    def note_write(self) -> None:
        """Has reads go to the primary shards for a while, so that they see the write however a replica lags."""
        self._replicas_trusted_from = time.monotonic() + _REPLICA_LAG_SECONDS

    def embedder(self, collection: Collection) -> Embedder:
        key = (collection.lineage, collection.model)
        with self._lock:
            if key not in self._embedders:
                self._embedders[key] = Embedder(self._model_settings(collection), collection.model)
            return self._embedders[key]

    def _model_settings(self, collection: Collection) -> Settings:
        """After a reindex under a running process, what the settings say of the model is about the old one."""
        first = self._first_models.get(collection.lineage, collection.model)
        if first == collection.model:
            return self.settings
        outdated = _MODEL_SETTINGS if first.name != collection.model.name else _MODEL_SETTINGS[2:]
        return self.settings.model_copy(update=dict.fromkeys(outdated))

    def _open(self, create: bool) -> Collection:
        if collection := open_collection(self.connection, self.settings):
            return collection
        if not create:
            raise NotFoundError(
                f"There is no collection {self.settings.collection!r}. "
                "`retriever collections` lists those there are, and `retriever ingest FOLDER` fills one."
            )
        create_collection(self.connection, self.settings, self.profiles, Embedder(self.settings).identity)
        if collection := open_collection(self.connection, self.settings):
            return collection
        raise ClusterError("The collection was dropped while it was being created. Try again.")
