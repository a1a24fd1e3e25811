"""fastgraph's native kernels: one extension, one topic a file, each using only those above it."""

include "_native/system.pyx"
include "_native/buffer.pyx"
include "_native/text.pyx"
include "_native/wire.pyx"
include "_native/nesting.pyx"

# The text format.
include "_native/message_spec.pyx"
include "_native/tokens.pyx"
include "_native/text_parser.pyx"
include "_native/text_printer.pyx"

# Generating graphs.
include "_native/random.pyx"
include "_native/tensor.pyx"
include "_native/attr.pyx"
include "_native/encoder.pyx"
include "_native/constants.pyx"
include "_native/topology.pyx"

# Reading the nodes of a message.
include "_native/upb.pyx"
include "_native/table.pyx"
include "_native/index.pyx"
include "_native/inputs.pyx"

# Kernels over the node table.
include "_native/find.pyx"
include "_native/auto_names.pyx"
include "_native/edit.pyx"
include "_native/pairing.pyx"
include "_native/compare.pyx"
include "_native/copy.pyx"
include "_native/calls.pyx"
include "_native/colocation.pyx"
include "_native/diff.pyx"
include "_native/links.pyx"
include "_native/graph_index.pyx"
include "_native/outline.pyx"

# testlib's node builder.
include "_native/op_spec.pyx"
include "_native/builder.pyx"
