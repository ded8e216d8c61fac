"""One search as a Haystack user would script it: `haystack_script.py URL INDEX MODEL QUESTION`.

It stands alone so that a timed process imports nothing else. The store reads OPENSEARCH_USERNAME and _PASSWORD.
"""

import sys

from haystack.components.retrievers import SentenceWindowRetriever
from haystack_integrations.components.embedders.sentence_transformers import SentenceTransformersTextEmbedder
from haystack_integrations.components.retrievers.opensearch import OpenSearchHybridRetriever
from haystack_integrations.document_stores.opensearch import OpenSearchDocumentStore

if __name__ == "__main__":
    url, index, model, question = sys.argv[1:]
    store = OpenSearchDocumentStore(hosts=url, index=index, create_index=False)
    hybrid = OpenSearchHybridRetriever(store, embedder=SentenceTransformersTextEmbedder(model=model), top_k=10)
    hybrid.warm_up()
    hits = hybrid.run(query=question)["documents"]
    print(*SentenceWindowRetriever(store, window_size=2).run(hits)["context_windows"], sep="\n\n")
