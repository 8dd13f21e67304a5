#!/usr/bin/env python3
"""Prints src/passes/maths/Coefficients.h. Needs mpmath; pass the output through clang-format."""

from dataclasses import dataclass
from typing import Callable, Iterator

import mpmath as mp

mp.mp.dps = 90
Function = Callable[[mp.mpf], mp.mpf]
NODES = 120


@dataclass
class Fit:
    name: str
    comment: str
    function: Function
    low: mp.mpf
    high: mp.mpf
    # Turns the polynomial's error into the relative error of the result that it is a part of.
    weight: Function
    # The weighted error that is allowed, in units of 2^-precision.
    target: float = 0.3


def rounded(value: mp.mpf, precision: int) -> mp.mpf:
    with mp.workprec(precision):
        return +value


def coefficients(fit: Fit, precision: int) -> list[mp.mpf]:
    """The shortest that meets the target, by weighted least squares at Chebyshev's nodes."""
    middle, radius = (fit.high + fit.low) / 2, (fit.high - fit.low) / 2
    xs = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    weights = [abs(fit.weight(x)) for x in xs]
    wanted = [fit.function(x) * weight for x, weight in zip(xs, weights)]
    columns = [[weight * x**power for x, weight in zip(xs, weights)] for power in range(32)]
    products = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    for count in range(2, len(columns)):
        found, left = [], wanted
        # Each is rounded before the later ones are fitted, so that they make up for it.
        for first in range(count):
            sums = [mp.fdot(column, left) for column in columns[first:count]]
            found.append(rounded(mp.lu_solve(products[first:count, first:count], sums)[0], precision))
            left = [value - found[-1] * term for value, term in zip(left, columns[first])]
        if max(map(abs, left)) < fit.target * mp.mpf(2) ** -precision:
            return found
    raise ValueError(f"no polynomial is good enough for {fit.name}")


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


def odd_tail(function: Function) -> Function:
    return of_square(lambda x: (function(x) - x) / x**3)


def scaled_erfc(q: mp.mpf) -> mp.mpf:
    x = 2 * (q + 0.5) / (0.5 - q)
    return (x + 2) * mp.exp(x * x) * mp.erfc(x)


def fits(precision: int) -> Iterator[Fit]:
    zero, one = mp.mpf(0), mp.mpf(1)
    erf_end, erfc_end = (4, 10.5) if precision == 24 else (6, 27.5)
    yield Fit("expTail", "e^x = 1 + x + x^2 P(x), for |x| up to log(2) / 2.",
              lambda x: (mp.expm1(x) - x) / x**2, -0.347 * one, 0.347 * one, lambda x: x * x / mp.expm1(x), 0.4)
    yield Fit("exp2Tail", "2^x = 1 + x P(x), for |x| up to 1/2.",
              lambda x: (2**x - 1) / x, -one / 2, one / 2, lambda x: x / 2**x)
    yield Fit("roughExp2Tail", "The same, with an error of up to 2 units.",
              lambda x: (2**x - 1) / x, -one / 2, one / 2, lambda x: x / 2**x, 4)
    yield Fit("logToOneTail", "log(1 + x) = x + x^2 P(x), for x from 0 to 1.",
              lambda x: (mp.log1p(x) - x) / x**2, zero, one, lambda x: x * x / mp.log1p(x), 1.5)
    yield Fit("logTail", "log(1 + x) = x + x^2 P(x), for 1 + x between sqrt(1/2) and sqrt(2).",
              lambda x: (mp.log1p(x) - x) / x**2, mp.sqrt(0.5) - 1, mp.sqrt(2) - 1, lambda x: x * x / mp.log1p(x))
    yield Fit("atanhTail", "atanh(x) = x + x^3 / 3 + x^5 P(x^2), for |x| up to 0.172, with ten bits to spare.",
              of_square(lambda x: (mp.atanh(x) - x - x**3 / 3) / x**5), zero, 0.0295 * one, lambda z: z * z, 2**-10)
    yield Fit("sinTail", "sin(x) = x + x^3 P(x^2), for |x| up to pi / 4.",
              odd_tail(mp.sin), zero, 0.617 * one, lambda z: z)
    yield Fit("cosTail", "cos(x) = 1 + x^2 P(x^2), for |x| up to pi / 4.",
              of_square(lambda x: (mp.cos(x) - 1) / x**2), zero, 0.617 * one, lambda z: z)
    yield Fit("asinTail", "asin(x) = x + x^3 P(x^2), for |x| up to 1/2.", odd_tail(mp.asin), zero, one / 4, lambda z: z)
    yield Fit("atanTail", "atan(x) = x + x^3 P(x^2), for |x| up to 1.", odd_tail(mp.atan), zero, one, lambda z: z)
    yield Fit("erfNearZero", "erf(x) = x + x P(x^2), for |x| up to 1.",
              of_square(lambda x: mp.erf(x) / x - 1), zero, one, lambda z: one)
    yield Fit("erfNearOne", "erf(1 + x) = 1 - 2^P(x), for 1 + x from 1 up to 4 in f32 and 6 in f64.",
              lambda x: mp.log(mp.erfc(1 + x), 2), zero, (erf_end - 1) * one,
              lambda x: mp.erfc(1 + x) + mp.mpf(2) ** (4 - precision))
    yield Fit("scaledErfc",
              "erfc(x) = e^(-x^2) P(x / (x + 2) - 1/2) / (x + 2), for x up to 10.5 in f32 and 27.5 in f64.",
              scaled_erfc, -one / 2, erfc_end / (erfc_end + 2 * one) - 0.5, lambda q: 1 / scaled_erfc(q), 1)


def main() -> None:
    print("#pragma once\n\n// Written by scripts/fit-polynomials.py.\n")
    print('#include "passes/maths/Number.h"\n\nnamespace lh::maths {\n')
    for name, value in (("ln2", mp.ln2), ("log2OfE", 1 / mp.ln2), ("log10OfE", 1 / mp.ln10),
                        ("halfPi", mp.pi / 2), ("oneThird", mp.mpf(1) / 3)):
        print(f"constexpr LongConstant {name} = {{{float(value)!r}, {float(value - float(value))!r}}};")
    words = (int(mp.floor(mp.ldexp(2 / mp.pi, 64 * (i + 1)))) % 2**64 for i in range(19))
    with mp.workprec(1400):
        digits = ", ".join(f"0x{word:016X}" for word in words)
    print(f"\n/// The binary digits of 2 / pi.\nconstexpr uint64_t twoOverPi[] = {{{digits}}};")
    for single, double in zip(fits(24), fits(53)):
        singles = ", ".join(f"{float(value):.9g}" for value in coefficients(single, 24))
        doubles = ", ".join(repr(float(value)) for value in coefficients(double, 53))
        print(f"\n/// {single.comment}\ninline const Polynomial {single.name} = {{{{{singles}}}, {{{doubles}}}}};")
    print("\n} // namespace lh::maths")


if __name__ == "__main__":
    main()
