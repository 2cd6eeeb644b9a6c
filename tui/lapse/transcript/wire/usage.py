"""A response's count of its tokens, in the shape of any provider."""

from lapse.transcript import fields
from lapse.transcript.jsonl import Record
from lapse.transcript.usage import NO_USAGE, Usage
from lapse.transcript.wire import anthropic


def usage_in(usage: Record) -> Usage:
    """Returns no usage for a count of the input alone, which tells the context's size but not the bill."""
    if "completion_tokens" in usage:
        details = usage | fields.mapping(usage.get("prompt_tokens_details"))
        return Usage.from_total(
            _sum(usage, "prompt_tokens"),
            _sum(details, "cached_tokens") or _sum(details, "cache_read_input_tokens"),
            _sum(details, "cache_write_tokens") or _sum(details, "cache_creation_input_tokens"),
            _sum(usage, "completion_tokens"),
        )
    if "input_tokens_details" in usage:
        details = fields.mapping(usage["input_tokens_details"])
        return Usage.from_total(
            _sum(usage, "input_tokens"),
            _sum(details, "cached_tokens"),
            _sum(details, "cache_write_tokens"),
            _sum(usage, "output_tokens"),
        )
    if "promptTokenCount" in usage or "prompt" in usage:
        return Usage.from_total(
            _sum(usage, "promptTokenCount", "toolUsePromptTokenCount", "prompt"),
            _sum(usage, "cachedContentTokenCount", "cached"),
            0,
            _sum(usage, "candidatesTokenCount", "thoughtsTokenCount", "visible_output", "reasoning"),
        )
    if "output_tokens" in usage:
        return anthropic.usage_in(usage)
    return NO_USAGE


def _sum(usage: Record, *keys: str) -> int:
    return sum(fields.count(usage.get(key)) for key in keys)
