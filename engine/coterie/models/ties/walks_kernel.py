"""Loops over the paths that leave a person. A matrix is its CSR `indptr` and `indices`.

Of a row of `middle` that is longer than `widest`, evenly spaced entries stand for the rest. Where
they begin depends on a person's ties and not their number, which differs in a part of the study.
"""

from coterie.numerics.arrays import Floats, Integers

Rows = tuple[Integers, Integers]


def sum_paths(
    first: Integers,
    second: Integers,
    left: Rows,
    middle: Rows,
    right: Rows,
    near: Floats,
    far: Floats,
    widest: int,
    visitor: Integers,
    reach: Floats,
    sums: Floats,
) -> None:
    """For each pair, add up near[x] × far[y] over x in left[first], y in middle[x] ∩ right[second].

    Pairs are sorted by `first`, whose paths are then followed once. `visitor` starts at −1.
    """
    for pair in range(len(first)):
        person = first[pair]
        if pair == 0 or person != first[pair - 1]:
            ties = left[0][person + 1] - left[0][person]
            for entry in range(left[0][person], left[0][person + 1]):
                x = left[1][entry]
                start, stop = middle[0][x], middle[0][x + 1]
                stride = 1 + (stop - start) // widest
                for onward in range(start + ties % stride, stop, stride):
                    y = middle[1][onward]
                    if visitor[y] != person:
                        visitor[y] = person
                        for column in range(near.shape[1]):
                            reach[y, column] = 0
                    for column in range(near.shape[1]):
                        reach[y, column] += stride * near[x, column]
        for entry in range(right[0][second[pair]], right[0][second[pair] + 1]):
            y = right[1][entry]
            if visitor[y] == person:
                for column in range(near.shape[1]):
                    sums[pair, column] += reach[y, column] * far[y, column]


def keep_strongest(
    people: Integers,
    left: Rows,
    strengths: Floats,
    middle: Rows,
    barred: Rows,
    widest: int,
    reach: Floats,
    reached: Integers,
    best: Integers,
    values: Floats,
) -> None:
    """The largest entries of each person's row of left × middle, but for themselves and `barred`.

    `strengths` are the entries of `left`. `reach` and `values` start at 0.
    """
    for row in range(len(people)):
        person, count = people[row], 0
        ties = left[0][person + 1] - left[0][person]
        for entry in range(left[0][person], left[0][person + 1]):
            start, stop = middle[0][left[1][entry]], middle[0][left[1][entry] + 1]
            stride = 1 + (stop - start) // widest
            for onward in range(start + ties % stride, stop, stride):
                y = middle[1][onward]
                if reach[y] == 0:
                    reached[count] = y
                    count += 1
                reach[y] += strengths[entry]
        reach[person] = 0
        for entry in range(barred[0][person], barred[0][person + 1]):
            reach[barred[1][entry]] = 0
        for found in range(count):
            y, place = reached[found], best.shape[1] - 1
            if reach[y] > values[row, place]:
                while place > 0 and reach[y] > values[row, place - 1]:
                    best[row, place] = best[row, place - 1]
                    values[row, place] = values[row, place - 1]
                    place -= 1
                best[row, place], values[row, place] = y, reach[y]
            reach[y] = 0
