"""What the debug information says that each member of symres/mono/layout.h should be."""
import base64
import json
import struct

from code_maps import MONO_DUMP
from harness import run

# TYPE.FIELD is an offset, TYPE:FIELD a bit of its word, TYPE;FIELD a bit of its byte, and TYPE a
# size. After a bar comes what holds in the versions that lack it; 65535 is MONO_ABSENT.
MEMBERS = """
inflated_definition=MonoMethodInflated.declaring
inflated_class_arguments=MonoMethodInflated.context.class_inst
domain_id=MonoDomain.domain_id  domain_assemblies=MonoDomain.domain_assemblies
domain_name=MonoDomain.friendly_name  domain_jit_table=MonoDomain.jit_info_table
domain_jit_data=MonoDomain.runtime_info  jit_data_sequence_points=MonoJitDomainInfo.seq_points
hash_buckets=GHashTable.table  hash_size=GHashTable.table_size  hash_link_key=_Slot.key
hash_link_value=_Slot.value  hash_link_next=_Slot.next  table_domain=MonoJitInfoTable.domain
table_chunk_count=MonoJitInfoTable.num_chunks  table_chunks=MonoJitInfoTable.chunks
chunk_count=MonoJitInfoTableChunk.num_elements  chunk_entries=MonoJitInfoTableChunk.data
chunk_last_code_end=MonoJitInfoTableChunk.last_code_end  jit_info_target=MonoJitInfo.d
jit_info_code_start=MonoJitInfo.code_start  jit_info_code_size=MonoJitInfo.code_size
jit_info_unwind=MonoJitInfo.unwind_info  jit_info_flags=MonoJitInfo.num_clauses
jit_info_size=MonoJitInfo.clauses  jit_clause_size=MonoJitExceptionInfo
jit_generic_size=MonoGenericJitInfo  jit_holes_bit=MonoJitInfo:has_try_block_holes
jit_generic_bit=MonoJitInfo:has_generic_jit_info  jit_arch_eh_bit=MonoJitInfo:has_arch_eh_info
jit_from_aot_bit=MonoJitInfo:from_aot  jit_trampoline_bit=MonoJitInfo:is_trampoline
trampoline_code=MonoTrampInfo.code  trampoline_size=MonoTrampInfo.code_size
trampoline_name=MonoTrampInfo.name  trampoline_unwind=MonoTrampInfo.uw_info
trampoline_unwind_size=MonoTrampInfo.uw_info_len  unwind_cache_stride=8  unwind_cache_inline=0
delegate_info_invoke=MonoDelegateTrampInfo.invoke  delegate_info_method=MonoDelegateTrampInfo.method
method_attributes=MonoMethod.flags  method_token=MonoMethod.token  method_class=MonoMethod.klass
method_signature=MonoMethod.signature  method_name=MonoMethod.name
method_flags=MonoMethod.inline_info  method_wrapper_shift=MonoMethod:wrapper_type
method_dynamic_bit=MonoMethod:dynamic  method_generic_bit=MonoMethod:is_generic
method_inflated_bit=MonoMethod:is_inflated
inflated_method_arguments=MonoMethodInflated.context.method_inst
signature_params=MonoMethodSignature.params  signature_param_count=MonoMethodSignature.param_count
class_element=MonoClass.element_class  class_rank=MonoClass.rank
class_instance_size=MonoClass.instance_size  class_parent=MonoClass.parent
class_nested_in=MonoClass.nested_in  class_image=MonoClass.image  class_name=MonoClass.name
class_namespace=MonoClass.name_space  class_fields=MonoClass.fields  class_methods=MonoClass.methods
class_type=MonoClass._byval_arg|MonoClass.byval_arg  class_interfaces=MonoClass.interfaces_packed
class_interface_count=MonoClass.interface_offsets_count
class_interface_slots=MonoClass.interface_offsets_packed  field_size=MonoClassField
field_type=MonoClassField.type  field_name=MonoClassField.name  field_parent=MonoClassField.parent
field_offset=MonoClassField.offset  vtable_class=MonoVTable.klass
vtable_descriptor=MonoVTable.gc_descr  vtable_domain=MonoVTable.domain
vtable_slots=MonoVTable.vtable  type_data=MonoType.data  type_attributes=MonoType.attrs
type_kind=MonoType.type  type_flags=MonoType.byref  type_by_ref_bit=MonoType;byref
type_modifiers_bit=MonoType;has_cmods|65535  type_modifiers=MonoTypeWithModifiers.mods|0
type_modifiers_mixed=MonoTypeWithModifiers.is_aggregate|0
modifiers_image=MonoCustomModContainer.image|0  modifiers_first=MonoCustomModContainer.modifiers|0
mixed_modifier_size=MonoSingleCustomMod|0  mixed_modifier_type=MonoSingleCustomMod.type|0
mixed_modifiers_first=MonoAggregateModContainer.modifiers|0  array_type_element=MonoArrayType.eklass
array_type_rank=MonoArrayType.rank  generic_class_definition=MonoGenericClass.container_class
generic_class_arguments=MonoGenericClass.context.class_inst
arguments_count=MonoGenericInst.type_argc  arguments_types=MonoGenericInst.type_argv
parameter_owner=MonoGenericParam.owner  parameter_number=MonoGenericParam.num
parameter_name=MonoGenericParamFull.info.name
parameter_constraint=MonoGenericParam.gshared_constraint
container_flags=MonoGenericContainer.type_argc
container_small_bit=MonoGenericContainer:is_small_param|65535  assembly_image=MonoAssembly.image
image_data=MonoImage.raw_data  image_size=MonoImage.raw_data_len  image_path=MonoImage.name
image_assembly_name=MonoImage.assembly_name  image_mvid=MonoImage.guid
"""

VARIABLES = {"domains": "appdomains_list", "domain_capacity": "appdomain_list_size",
             "unwind_cache": "cached_info"}

ASK_RUNTIME = """
import json, re
def evaluate(question):
    if question.isdigit():
        return int(question)
    name, *path = re.split("[.:;]", question)
    kind, bit = gdb.lookup_type("struct " * name.startswith("_") + name).strip_typedefs(), 0
    for field in path:
        kind, bit = kind[field].type.strip_typedefs(), bit + kind[field].bitpos
    if not path:
        return kind.sizeof
    return bit % 32 if ":" in question else bit % 8 if ";" in question else bit // 8
def first(alternatives):
    for question in alternatives.split("|"):
        try:
            return evaluate(question)
        except (gdb.error, KeyError):
            pass
answers = {member: first(question) for member, question in members.items()}
answers.update({ours: int(gdb.parse_and_eval("&" + its)) for ours, its in variables.items()})
print(json.dumps(answers))
"""

ASK_TOOL = """
import json
layout = gdb.lookup_type("MonoLayout").strip_typedefs()
places = {f.name: (f.bitpos // 8, f.type.sizeof) for f in layout.fields()}
places.update({f.name: (places["bpf"][0] + f.bitpos // 8, f.type.sizeof)
               for f in layout["bpf"].type.fields()})
print(json.dumps(places))
"""

NOT_OFFSETS = {"from", "to", "tested", "wrapper_kinds", "bpf"}


def ask_gdb(binary, script):
    with open("ask.py", "w") as file:
        file.write(script)
    output = run("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-x", "ask.py", binary).stdout
    return json.loads(output.splitlines()[-1])


def expected(binary):
    members = dict(word.split("=") for word in MEMBERS.split())
    return ask_gdb(binary, f"members = {members}\nvariables = {VARIABLES}\n{ASK_RUNTIME}")


def found(process):
    """What we say of the runtime, and our value for every member and variable."""
    lines = run(MONO_DUMP, "layout", process.pid).stdout.splitlines()
    facts = dict(line.split("=", 1) for line in lines)
    layout = base64.b64decode(facts["layout"])
    values = {name: struct.unpack_from({1: "B", 2: "H"}[size], layout, offset)[0]
              for name, (offset, size) in ask_gdb(MONO_DUMP, ASK_TOOL).items()
              if name not in NOT_OFFSETS}
    return facts, values | {name: int(facts[name]) for name in VARIABLES}
