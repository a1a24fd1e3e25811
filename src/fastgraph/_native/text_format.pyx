# Turns protobuf's text format into its wire format. protobuf's own parser is pure Python: it reads
# a few megabytes a second, and takes 250 bytes of memory for each escape in a tensor.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memmove

cdef enum:  # Types of field, numbered as in FieldDescriptor.
    TYPE_DOUBLE = 1
    TYPE_FLOAT = 2
    TYPE_INT64 = 3
    TYPE_UINT64 = 4
    TYPE_INT32 = 5
    TYPE_FIXED64 = 6
    TYPE_BOOL = 8
    TYPE_STRING = 9
    TYPE_MESSAGE = 11
    TYPE_BYTES = 12
    TYPE_UINT32 = 13
    TYPE_ENUM = 14

cdef dict BOOLEANS = {
    b"true": 1, b"True": 1, b"t": 1, b"1": 1, b"false": 0, b"False": 0, b"f": 0, b"0": 0,
}


@cython.final
@cython.internal
cdef class FieldSpec:
    cdef bytes name
    cdef uint32_t number
    cdef int type
    cdef uint64_t slot  # A bit that the fields of a oneof share; 0 for a repeated field.
    cdef MessageSpec message
    cdef dict enum_numbers


@cython.final
cdef class MessageSpec:
    """MessageSpec(name, skips_unknown)\n--\n\n"""

    cdef str name
    cdef bint skips_unknown
    cdef list fields
    cdef dict slots

    def __init__(self, str name, bint skips_unknown):
        self.name, self.skips_unknown, self.fields, self.slots = name, skips_unknown, [], {}

    def add(self, str name, number, field_type, slot, nested):
        """Fields with the same `slot` exclude each other and themselves; None allows repeats.

        `nested` is the MessageSpec of a message, or the numbers of an enum by name, as bytes.
        """
        cdef FieldSpec field = FieldSpec.__new__(FieldSpec)
        field.name, field.number, field.type = name.encode(), number, field_type
        if slot is not None:
            field.slot = <object>1 << self.slots.setdefault(slot, len(self.slots))
        if field_type == TYPE_MESSAGE:
            field.message = <MessageSpec?>nested
        else:
            field.enum_numbers = nested
        self.fields.append(field)

    def to_wire(self, bytes text, int depth):
        """Serializes a message of this type, which itself lies `depth` levels down."""
        cdef Buffer out = Buffer.__new__(Buffer)
        cdef Tokens tokens = Tokens(text)
        parse_fields(tokens, self, out, 0, depth)
        if tokens.at != tokens.end:
            raise tokens.unexpected(tokens.at, "a field's name")
        return out.exposed()

    cdef inline FieldSpec find(self, Text name):
        cdef FieldSpec field
        for field in self.fields:
            if same_text(bytes_text(field.name), name):
                return field
        return None


cdef MessageSpec UNKNOWN_MESSAGE = MessageSpec("", True)


cdef int parse_fields(
    Tokens tokens, MessageSpec spec, Buffer out, char closing, int depth
) except -1:
    """Up to the closing bracket, which it leaves."""
    cdef uint64_t filled = 0
    cdef FieldSpec field
    cdef Text name
    if depth > MAX_NESTING:
        raise tokens.error(tokens.at, f"messages are nested more than {MAX_NESTING} deep")
    PyErr_CheckSignals()
    while tokens.at[0] != closing:
        name = tokens.word()
        if tokens.at == tokens.end and closing:
            raise tokens.error(tokens.at, "the text ends inside a message")
        field = spec.find(name)
        if field is None:
            check_may_skip(tokens, spec, name)
        elif filled & field.slot:
            raise tokens.error(
                name.data, f"{text_str(name)!r} is given twice, or with a field that excludes it"
            )
        else:
            filled |= field.slot
        parse_values(tokens, field, out, depth)
        if not tokens.accept(c","):
            tokens.accept(c";")
    return 0


cdef int check_may_skip(Tokens tokens, MessageSpec spec, Text name) except -1:
    if name.size == 0 and spec.skips_unknown and tokens.accept(c"["):  # An extension, or an Any.
        while tokens.word().size or tokens.accept(c"/"):
            pass
        if not tokens.accept(c"]"):
            raise tokens.unexpected(tokens.at, "']'")
    elif name.size == 0:
        raise tokens.unexpected(tokens.at, "a field's name")
    elif not spec.skips_unknown:
        raise tokens.error(name.data, f"{spec.name} has no field {text_str(name)[:100]!r}")
    return 0


cdef inline int parse_values(Tokens tokens, FieldSpec field, Buffer out, int depth) except -1:
    """What follows a field's name. None stands for a field that is skipped."""
    cdef bint has_colon = tokens.accept(c":")
    if (field is not None and field.slot) or not tokens.accept(c"["):
        return parse_value(tokens, field, out, has_colon, depth)
    if tokens.accept(c"]"):
        return 0
    while True:
        parse_value(tokens, field, out, has_colon, depth)
        if tokens.accept(c"]"):
            return 0
        if not tokens.accept(c","):
            raise tokens.unexpected(tokens.at, "',' or ']'")


cdef int parse_value(
    Tokens tokens, FieldSpec field, Buffer out, bint has_colon, int depth
) except -1:
    cdef size_t start = out.size
    cdef char* payload
    cdef bint is_message = tokens.at[0] in b"{<" if field is None else field.type == TYPE_MESSAGE
    if not is_message and not has_colon:
        raise tokens.unexpected(tokens.at, "':'")
    if field is None:
        skip_value(tokens, out, is_message, depth)
        out.size = start
    elif is_message or field.type == TYPE_STRING or field.type == TYPE_BYTES:
        payload = write_header(out.extend(MAX_HEADER), field.number, 0)
        start = out.size = payload - out.data
        if is_message:
            parse_message(tokens, field.message, out, depth)
        else:
            tokens.string(out, field.type == TYPE_STRING)
        fill_in_length(out, start)
    else:
        parse_number(tokens, field, out)
    return 0


cdef inline int fill_in_length(Buffer out, size_t start) except -1:
    """Of the payload from `start` on, for which one byte was left."""
    cdef size_t size = out.size - start, shift = varint_size(size) - 1
    if shift:
        out.extend(shift)
        memmove(out.data + start + shift, out.data + start, size)
    write_varint(out.data + start - 1, size)
    return 0


cdef inline int parse_message(Tokens tokens, MessageSpec spec, Buffer out, int depth) except -1:
    cdef char closing = c"}" if tokens.at[0] == c"{" else c">"
    if not tokens.accept(c"{") and not tokens.accept(c"<"):
        raise tokens.unexpected(tokens.at, "'{'")
    parse_fields(tokens, spec, out, closing, depth + 1)
    return tokens.accept(closing)


cdef int skip_value(Tokens tokens, Buffer scratch, bint is_message, int depth) except -1:
    if is_message:
        return parse_message(tokens, UNKNOWN_MESSAGE, scratch, depth)
    if tokens.at_string():
        return tokens.string(scratch, False)
    tokens.accept(c"-")
    if tokens.word().size == 0:
        raise tokens.unexpected(tokens.at, "a value")
    return 0


cdef inline int parse_number(Tokens tokens, FieldSpec field, Buffer out) except -1:
    cdef int wire_type = VARINT
    cdef uint64_t value = 0
    cdef double real
    cdef float narrowed
    if field.type == TYPE_FLOAT:
        wire_type, narrowed = FIXED32, <float>tokens.real()
        memcpy(&value, &narrowed, 4)
    elif field.type == TYPE_DOUBLE:
        wire_type, real = FIXED64, tokens.real()
        memcpy(&value, &real, 8)
    elif field.type == TYPE_BOOL:
        value = named_number(tokens, BOOLEANS, "true or false")
    elif field.type == TYPE_ENUM and tokens.at[0] > c"9":
        value = named_number(tokens, field.enum_numbers, "a known value")
    elif field.type in (TYPE_ENUM, TYPE_INT32, TYPE_UINT32):
        value = tokens.integer(32, field.type != TYPE_UINT32)
    elif field.type in (TYPE_INT64, TYPE_UINT64, TYPE_FIXED64):
        value = tokens.integer(64, field.type == TYPE_INT64)
        wire_type = FIXED64 if field.type == TYPE_FIXED64 else VARINT
    else:
        raise tokens.error(tokens.at, f"{field.name.decode()!r} has a type that graphs do not use")

    cdef char* end = write_varint(out.extend(MAX_HEADER), field.number << 3 | wire_type)
    if wire_type == VARINT:
        end = write_varint(end, value)
    else:
        end = write_text(end, Text(<char*>&value, 4 if wire_type == FIXED32 else 8))
    out.size = end - out.data
    return 0


cdef inline long long named_number(Tokens tokens, dict numbers, str expected) except? -1:
    cdef Text word = tokens.word()
    number = numbers.get(word.data[:word.size])
    if number is None:
        raise tokens.unexpected(word.data, expected)
    return number
