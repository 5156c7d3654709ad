from typing import final

@final
class Allowance:
    spent: float
