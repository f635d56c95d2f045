"""Li, Qian, Tian, Rakhlin and Jadbabaie (NeurIPS 2023): the original."""
