import doctest
import inspect
import re

import pytest

import gensmooth

PUBLIC = [getattr(gensmooth, name) for name in gensmooth.__all__]


@pytest.mark.slow
@pytest.mark.parametrize("public", PUBLIC, ids=gensmooth.__all__)
def test_each_public_name_has_an_example_that_runs(public):
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(public, globs={}):
        runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)


@pytest.mark.parametrize(
    "public",
    [p for p in PUBLIC if p not in (gensmooth.Answer, gensmooth.Attack, gensmooth.InputError)],
)
def test_each_argument_is_described(public):
    assert undescribed(public) == []


def undescribed(function):
    """The arguments that have no entry, with some words in it, under Args or Attributes."""
    sections = re.findall(r"(?m)^(?:Args|Attributes):\n((?:    .*\n?)+)", inspect.getdoc(function))
    described = re.findall(r"(?m)^    \**(\w+): \S", "".join(sections))
    arguments = list(inspect.signature(function).parameters)
    assert arguments
    return [name for name in arguments if name not in described]


def test_a_name_inside_another_word_or_outside_the_list_describes_nothing():
    def run(f, eta, x):
        """Run it, at eta: a step size.

        Args:
            x: The start. It may be one of: a list or a vector.
        """

    assert undescribed(run) == ["f", "eta"]
