# Runs a generator of serialized nodes into a sink, encoding one batch while the sink takes the
# one before.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint64_t

cdef enum:
    BATCH_BYTES = 1 << 20  # Stays in cache, and is long beside the start of a thread.
    MIN_OVERLAPPED_BYTES = 1 << 18
    MAX_OVERLAPPED_BYTES = 66 << 20  # Overlap needs a second buffer of the same size.


cdef class Encoder:
    """Makes a graph batch by batch. `encode` may run on a helper thread."""

    cdef bint done
    cdef size_t holder  # Who gets the last batch: 0 for the graph, then each function.
    cdef size_t largest_piece  # A batch passes BATCH_BYTES by no more than this.
    cdef readonly uint64_t byte_bound  # The whole output is no larger.

    cdef size_t encode(self, char* out) noexcept nogil:
        return 0

    def run(self, sink):
        """Calls `sink(holder, data)` for each batch, in order."""
        cdef Batch ready = Batch(self), spare = None
        cdef size_t capacity = ready.capacity
        cdef bint may_overlap = MIN_OVERLAPPED_BYTES <= capacity <= MAX_OVERLAPPED_BYTES
        cdef Thread* helper
        if self.done:
            return
        ready.encode_now()
        while not self.done:
            helper = NULL
            if may_overlap and ready.buffer.size >= MIN_OVERLAPPED_BYTES and usable_cpus() > 1:
                spare = spare or Batch(self)
                spare.prepare()
                helper = start_thread(encode_batch, <void*>spare)
            try:
                sink(ready.holder, ready.buffer.exposed())
            finally:
                with nogil:
                    join_thread(helper)
            PyErr_CheckSignals()
            if helper:
                ready, spare = spare, ready
            else:
                ready.encode_now()
        sink(ready.holder, ready.buffer.exposed())


@cython.final
@cython.internal
cdef class Batch:
    cdef Encoder encoder
    cdef Buffer buffer
    cdef size_t capacity
    cdef size_t holder

    def __cinit__(self, Encoder encoder):
        self.encoder = encoder
        self.buffer = Buffer.__new__(Buffer)
        self.capacity = min(encoder.byte_bound, <uint64_t>BATCH_BYTES + encoder.largest_piece)

    cdef int prepare(self) except -1:
        self.buffer.clear()
        return self.buffer.reserve(self.capacity)

    cdef int encode_now(self) except -1:
        cdef bint is_fresh = self.buffer.data == NULL
        cdef Thread* helper = NULL
        self.prepare()
        if self.capacity < MIN_OVERLAPPED_BYTES:
            encode_batch(<void*>self)
            return 0
        with nogil:
            if is_fresh and self.capacity > 8 * BATCH_BYTES and usable_cpus() > 1:
                helper = start_thread(take_page_faults, <void*>self)
            encode_batch(<void*>self)
            join_thread(helper)
        return 0


cdef void encode_batch(void* batch) noexcept nogil:
    (<Batch>batch).buffer.size = (<Batch>batch).encoder.encode((<Batch>batch).buffer.data)
    (<Batch>batch).holder = (<Batch>batch).encoder.holder


cdef void take_page_faults(void* batch) noexcept nogil:
    advise_huge_pages((<Batch>batch).buffer.data, (<Batch>batch).capacity, True)
