"""The host's network: face embeddings, matched by cosine distance."""

from facehil.embedding.matcher import Matcher, NetworkMatch
from facehil.embedding.network import Network, NetworkUnavailableError, load_network

__all__ = ["Matcher", "Network", "NetworkMatch", "NetworkUnavailableError", "load_network"]
