"""The frameworks that we are compared with, each set up as its documentation shows.

Two things differ from their defaults: they use Lucene's HNSW, as the local node has no native engine, and they are
given each document's title.
"""

import os

# A benchmark's runs are no business of the peers' makers, and reporting them would cost the peers time.
os.environ.setdefault("HAYSTACK_TELEMETRY_ENABLED", "False")
