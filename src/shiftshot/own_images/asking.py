"""Which images are most worth labelling next."""

from torch import Tensor

CANDIDATES = 2000  # The most doubtful images, among which the choice is made.
REACH = 2.0  # The power of the cosine at which one label also settles a look-alike.


def most_worth_asking(probabilities: Tensor, points: Tensor, count: int) -> list[int]:
    """Greedily, the image whose label would settle the most doubt, its look-alikes' included.

    `points` are unit vectors. Asking by doubt alone would pick one hard case many times over.
    """
    best = probabilities.float().topk(2).values
    doubt = 1 - (best[:, 0] - best[:, 1]) + 1e-6
    order = doubt.argsort(descending=True, stable=True)
    pool = order[:CANDIDATES]
    left, settles = doubt[pool].square(), (points[pool] @ points[pool].T).clamp(0, 1) ** REACH
    worth, chosen = doubt[pool].clone(), []
    for _ in range(min(count, len(pool))):
        chosen.append(place := int((worth * (settles @ left + 1e-12)).argmax()))
        left, worth[place] = left * (1 - settles[place]), -1
    return [*pool[chosen].tolist(), *order[CANDIDATES:count].tolist()]
