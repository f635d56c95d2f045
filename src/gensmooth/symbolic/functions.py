"""The functions that formulas need beyond SymPy's, each with its derivative."""

import sympy as sp


class Abs(sp.Abs):  # type: ignore[misc]
    """|u| for a real u. SymPy cannot tell that √x − 1 is real, and would take a complex modulus."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return sp.Abs(u) if u.is_extended_real else None


class sign(sp.sign):  # type: ignore[misc]
    """Likewise. It arises only in derivatives, which hold almost everywhere, so it is ±1."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        return sp.sign(u) if u.is_extended_real else None


class Extreme(sp.Function):  # type: ignore[misc]
    """SymPy's own Max and Min compare their arguments, at a cost that nothing bounds."""

    direction: int

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        lead = cls.direction * (a - b)
        if lead.is_number and lead.is_comparable:
            return a if lead >= 0 else b
        return None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """1 where that argument is the one taken, and 0 elsewhere."""
        a, b = self.args
        side = self.direction if argindex == 1 else -self.direction
        return (1 + side * sign(a - b)) / 2

    def _eval_is_extended_real(self) -> bool:
        return True


class maximum(Extreme):
    direction = 1

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return any(term.is_nonnegative for term in self.args) or None


class minimum(Extreme):
    direction = -1


class Smooth(sp.Function):  # type: ignore[misc]
    is_real = True


class log_add_exp(Smooth):
    """log(eᵃ + eᵇ). Softplus is the case b = 0."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        a, b = self.args
        return sigmoid(a - b if argindex == 1 else b - a)


class sigmoid(Smooth):
    """1/(1 + e⁻ᶻ)"""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sigmoid_slope(self.args[0])


class sigmoid_slope(Smooth):
    """sigmoid(z)·sigmoid(−z). As one function, its enclosure never exceeds ¼."""

    is_positive = True

    @classmethod
    def eval(cls, z: sp.Expr) -> sp.Expr | None:
        return cls(-z) if z.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -self * tanh(self.args[0] / 2)


class tanh(sp.tanh):  # type: ignore[misc]
    """With a derivative that does not cancel, as 1 − tanh² does."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 4 * sigmoid_slope(2 * self.args[0])


class log_cosh(Smooth):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return tanh(self.args[0])


class expm1(Smooth):
    """eᶻ − 1"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return sp.exp(self.args[0])


class log1p(sp.Function):  # type: ignore[misc]
    """log(1 + z)"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return 1 / (1 + self.args[0])
