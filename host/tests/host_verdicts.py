"""A kernel's portable C, asked through the core under sanitizers."""

from facehil.link import protocol
from facehil.link.messages import Variant
from host_core import HostCore


def verdicts_on_host(folder, recogniser, gallery, frames):
    requests = (protocol.identify_request(frame, Variant.THREE_THREADS, all_scores=True) for frame in frames)
    with HostCore(folder, recogniser, gallery) as core:
        replies = [core.send(protocol.encode_request(request, i)) for i, request in enumerate(requests)]
    return [protocol.decode_verdict(protocol.decode_reply(reply).payload) for reply in replies]
