from tests.talk import Talk, use
from tests.transcript.proof.model import Answer, Clear, Prompt, Rewind, Summary, Writer


def write(steps, folder):
    talk, rows_of, link = Talk(), {}, {}
    for step in steps:
        first = len(talk.rows)
        match step:
            case Prompt():
                talk.user(step.text, **link)
            case Answer():
                _answer(talk, step)
            case Summary():
                uuids = [uuid for kept in step.kept for uuid in rows_of[kept]]
                talk.compact(step.text, preservedMessages={"anchorUuid": f"u{first + 2}", "uuids": uuids})
                talk.rows[first]["logicalParentUuid"] = f"u{first}"
            case Clear():
                cleared = {"compactedToolIds": [call.id for call in step.calls]}
                talk.row(type="system", subtype="microcompact_boundary", microcompactMetadata=cleared)
        rows_of[step] = [row["uuid"] for row in talk.rows[first:]]
        link = {"parentUuid": rows_of[step.to][-1]} if isinstance(step, Rewind) else {}
    return talk.save(folder)


def _answer(talk, step):
    """Each result hangs off its own call, and a progress row off the first, so the chain forks."""
    first_call = len(talk.rows) + 2
    talk.reply(
        step.text, *(use(call.id, "Bash", command=call.command) for call in step.calls), tokens=step.tokens
    )
    for offset, call in enumerate(step.calls):
        talk.result(call.id, call.result, parentUuid=f"u{first_call + offset}")
    if step.calls:
        talk.row(type="progress", parentUuid=f"u{first_call}")


WRITERS = [Writer("claude-code", "claude-code", write)]
