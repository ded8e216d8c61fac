"""Measure retrieval on labelled questions: load a set, index its corpus, score a search function."""

from retriever.evaluation.indexing import index_set
from retriever.evaluation.loading import load_set
from retriever.evaluation.scoring import SCORING_OPTIONS, score
from retriever.evaluation.sets import CorpusDocument, LabelledSet, Question

__all__ = ["SCORING_OPTIONS", "CorpusDocument", "LabelledSet", "Question", "index_set", "load_set", "score"]
