"""What the property tests of the readers share."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def examples(count: int) -> settings:
    """The same ones in every run. They may share a fixture, such as `tmp_path`."""
    return settings(
        max_examples=count, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


@st.composite
def saved(draw: st.DrawFn, text: str) -> bytes:
    """A text as some editor saves it: with any line ends, and a BOM or a last line end or not."""
    text = text.rstrip("\n") + "\n" * draw(st.integers(0, 2))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", " \n", "\n\n"])))
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig"])))
