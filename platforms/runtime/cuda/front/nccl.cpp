// libnccl.so.2 only leads to the library behind it, which has all of ../../nccl.
