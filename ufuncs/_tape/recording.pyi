from typing import final

@final
class Recorder: ...
