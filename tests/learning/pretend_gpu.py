"""A GPU for machines that have none: tensors are computed on the CPU, and only say that they are on cuda:0.

It refuses what a real one would, and counts the calls that would make the host wait for it. It does not see
backward kernels.
"""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map

GPU = torch.device("cuda", 0)
_READS = {"item", "tolist", "__bool__", "__int__", "__float__", "__index__", "nonzero", "unique", "masked_select"}
_READS |= {"bincount", "equal", "masked_scatter"}
_INDEXING = {"__getitem__", "__setitem__"}


def is_there(value):
    return isinstance(value, torch.Tensor) and value.__dict__.get("on_gpu", False)


def put_there(value):
    if isinstance(value, torch.Tensor):
        value.__dict__["on_gpu"] = True
    return value


def _names_gpu(value):
    return isinstance(value, torch.device | str) and str(value).startswith("cuda")


class PretendGpu(TorchFunctionMode):
    def __init__(self, module):
        super().__init__()
        self.reads, self.largest_copy = [], 0
        for tensor in (*module.parameters(), *module.buffers()):
            put_there(tensor)

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        there = any(map(is_there, tensors))
        if name == "__get__" and function.__self__.__name__ == "device" and there:
            return GPU
        sent = any(map(_names_gpu, tree_leaves((args, kwargs))))
        if there:
            self._watch(name, args, tensors)
        args, kwargs = tree_map(lambda each: "cpu" if _names_gpu(each) else each, (args, kwargs))
        result = function(*args, **kwargs)
        if name == "cpu":
            return result.clone()
        if sent and not there and name in ("to", "as_tensor", "tensor"):
            self.largest_copy = max(self.largest_copy, result.numel())
            result = result.clone()
        if there or sent:
            for each in result if isinstance(result, tuple | list) else [result]:
                put_there(each)
        return result

    def _watch(self, name, args, tensors):
        assert name not in ("numpy", "__array__"), "a tensor on the GPU cannot be turned into an array"
        by_mask = name in _INDEXING and any(each.dtype == torch.bool for each in tensors[1:])
        if name in _READS or name == "cpu" or by_mask:
            self.reads.append(name)
        on_host = [each for each in tensors if not is_there(each) and each.dim()]
        may_mix = name == "to" or (name in _INDEXING and is_there(args[0]))
        assert may_mix or not on_host, f"{name} mixes tensors of two devices"
