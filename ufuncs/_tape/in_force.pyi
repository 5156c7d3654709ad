from typing import final

@final
class PolicyInForce: ...
