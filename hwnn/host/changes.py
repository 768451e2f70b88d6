"""Changes to what a board holds, each made exactly once and in order."""

import secrets
from collections.abc import Sequence

from hwnn.errors import CheckFailed
from hwnn.host.session import Session
from hwnn.protocol.frames import MODEL_ID_BYTES, Kind

MARK_BYTES = 3
BATCH = 64  # after a lost change the board refuses the rest of its batch, which is sent again


def change(
    session: Session, kind: Kind, bodies: Sequence[bytes], end: bytes, mark: bytes = b""
) -> None:
    """Take the board from the id that it last gave to `end`, through ids that start with `mark`.

    Those passing ids are no model's, so a board left on the way answers for none.
    """
    mark = mark or secrets.token_bytes(MARK_BYTES)
    size = MODEL_ID_BYTES - MARK_BYTES
    first, last = secrets.randbits(8 * size - 1), len(bodies) - 1
    passing = (mark + (first + step).to_bytes(size, "little") for step in range(last))
    ids = [session.identity.model_id, *passing, end]
    done = 0
    while done < len(bodies):
        # The last goes alone: `end` may be the first id too, which would let a repeat through.
        steps = range(done, max(done + 1, min(done + BATCH, last)))
        requests = [ids[step] + ids[step + 1] + bodies[step] for step in steps]
        receipts = set(session.exchange(kind, requests, MODEL_ID_BYTES))
        reached = [step + 1 for step in steps if ids[step + 1] in receipts]
        if not reached:
            raise CheckFailed(
                f"The board was restarted or changed after {done:,} of {len(bodies):,} "
                f"{'rows' if kind == Kind.LEARN else 'pages'}. Load the model again."
            )
        session.resent += steps.stop - reached[-1]
        done = reached[-1]
    session.expect(end)
