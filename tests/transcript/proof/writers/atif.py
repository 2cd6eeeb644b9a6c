import json

from tests.transcript.proof.model import FEATURES, Prompt, Summary, Writer


def trajectory(steps, **more):
    numbered = [{"step_id": number} | step for number, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "agent": {"name": "tester"}, "steps": numbered} | more


def save(document, path):
    path.write_text(json.dumps(document, indent=2))
    return path


def boundary(*summaries):
    return {
        "source": "system",
        "message": "Compacted.",
        "observation": {"results": [{"content": text} for text in summaries]},
        "extra": {"context_management": {"type": "compaction", "boundary": "replace"}},
    }


def as_step(step):
    if isinstance(step, Prompt | Summary):
        return {"source": "user", "message": step.text}
    return {
        "source": "agent",
        "message": step.text,
        "tool_calls": [
            {"tool_call_id": call.id, "function_name": "bash", "arguments": {"command": call.command}}
            for call in step.calls
        ],
        "observation": {
            "results": [{"source_call_id": call.id, "content": call.result} for call in step.calls]
        },
        "metrics": {"prompt_tokens": step.tokens},
    }


def copied(steps):
    return [as_step(step) | {"is_copied_context": True} for step in steps]


def write(steps, folder):
    listed = []
    for step in steps:
        listed += [boundary(step.text), *copied(step.kept)] if isinstance(step, Summary) else [as_step(step)]
    return save(trajectory(listed), folder / "trajectory.json")


def write_continued(steps, folder):
    files = [[]]
    for step in steps:
        if isinstance(step, Summary):
            files[-1].append(boundary())
            files.append(copied([step, *step.kept]))
        else:
            files[-1].append(as_step(step))
    for number, listed in enumerate(files):
        more = (
            {"continued_trajectory_ref": f"trajectory.cont-{number + 1}.json"} if files[number + 1 :] else {}
        )
        save(trajectory(listed, **more), folder / (f"run.cont-{number}.json" if number else "run.json"))
    return folder / "run.json"


WRITERS = [
    Writer("atif", "atif", write, FEATURES - {"rewind", "clear"}),
    Writer("atif-continued", "atif", write_continued, FEATURES - {"rewind", "clear"}),
]
