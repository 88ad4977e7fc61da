import pytest

from torchrl_asv_runtime import inside

SOURCE = """
import functools

def plain(n):
    return n and plain(n - 1)

@functools.cache
def cached():
    return 1

def outer():
    def inner():
        return 2
    return inner

made = outer()

class Items:
    @property
    def size(self):
        return 2

    @size.setter  # Read by nobody.
    def size(self, value):
        pass

    def each(self):
        yield 1
        yield 2

    def delegated(self):
        return (yield from self.each())
"""


@pytest.fixture
def module(tmp_path, monkeypatch):
    (tmp_path / f"{tmp_path.name}.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__(tmp_path.name)


class Meter:
    is_on, starts = False, 0

    def enable(self):
        self.is_on, self.starts = True, self.starts + 1

    def disable(self):
        self.is_on = False


@pytest.mark.parametrize(
    ("name", "work", "calls"),
    [
        ("plain", lambda m: m.plain(3), 1),
        ("cached", lambda m: (m.cached(), m.cached()), 1),
        ("outer.<locals>.inner", lambda m: (m.made(), m.outer()()), 2),
        ("Items.size", lambda m: (m.Items().size, setattr(m.Items(), "size", 1)), 1),
        ("Items.size.setter", lambda m: (m.Items().size, setattr(m.Items(), "size", 1)), 1),
        ("Items.size.setter", lambda m: m.Items().size, 0),
    ],
)
def test_the_meter_runs_inside_the_outermost_calls(module, name, work, calls):
    section, meter = inside.instrument(f"{module.__name__}.py", [name])[name], Meter()
    section.measure(lambda: work(module), None, meter)
    assert (section.calls, meter.starts, meter.is_on) == (calls, calls, False)


@pytest.mark.parametrize("method", ["each", "delegated"])
def test_a_generator_is_not_charged_with_its_consumer(module, method):
    (section,) = inside.instrument(f"{module.__name__}.py", [f"Items.{method}"]).values()
    items, meter = getattr(module.Items(), method), Meter()

    def work():
        next(items())
        return [(item, meter.is_on) for item in items()]

    assert section.measure(work, None, meter) == [(1, False), (2, False)]
    assert section.calls == 2
