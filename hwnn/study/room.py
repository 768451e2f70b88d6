"""The board and the LUTs that a model is trained for, as settings of a kind and of a build."""

from typing import Any, NamedTuple

from hwnn.boards import load_board
from hwnn.compiler.options import Options
from hwnn.models.kinds import ALL_KINDS, SIGNAL_STEP_CYCLES, estimator_class


class Room(NamedTuple):
    """What `hwnn train` was told of the circuit."""

    board: str | None = None  # its name or path
    max_luts: int | None = None
    sound_rate: int | None = None  # the steps a second that a model that scans must keep up with

    @property
    def hardware(self) -> Options:
        board = load_board(self.board) if self.board else None
        return Options(board, max_luts=self.max_luts, scores=False)

    def settings(self, kind: str) -> dict[str, Any]:
        """Those that train a kind for this room; none if the kind has no budget."""
        settings: dict[str, Any] = {"lut_budget": self.max_luts, "board": self.board}
        if not any(settings.values()) or "lut_budget" not in estimator_class(kind)().get_params():
            return {}
        if self.board and self.sound_rate is not None and ALL_KINDS[kind].scans:
            cycles = int(1e6 * load_board(self.board).clock_mhz / max(1, self.sound_rate))
            settings["step_cycles"] = max(1, min(SIGNAL_STEP_CYCLES, cycles))
        return {name: value for name, value in settings.items() if value}
