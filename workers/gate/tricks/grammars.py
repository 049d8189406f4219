"""Each language's grammar, and what its node types mean in the description that all tricks are written against."""

from functools import cache
from pathlib import PurePosixPath

import tree_sitter_go
import tree_sitter_java
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_rust
import tree_sitter_typescript
from tree_sitter import Language

GRAMMARS = {
    ".py .pyw": tree_sitter_python.language,
    ".js .jsx .mjs .cjs": tree_sitter_javascript.language,
    ".ts .mts .cts": tree_sitter_typescript.language_typescript,
    ".tsx": tree_sitter_typescript.language_tsx,
    ".go": tree_sitter_go.language,
    ".rs": tree_sitter_rust.language,
    ".java": tree_sitter_java.language,
}

_TYPES = {
    "name": "identifier property_identifier private_property_identifier field_identifier this self super"
    " shorthand_property_identifier shorthand_property_identifier_pattern meta_property import",
    "number": "integer float number int_literal float_literal integer_literal decimal_integer_literal"
    " hex_integer_literal binary_integer_literal decimal_floating_point_literal",
    "word": "true false none null undefined nil null_literal boolean_literal",
    "string": "string template_string concatenated_string interpreted_string_literal raw_string_literal string_literal",
    "character": "char_literal character_literal rune_literal",
    "regex": "regex",
    "member": "attribute member_expression selector_expression field_expression field_access scoped_identifier",
    "index": "subscript subscript_expression index_expression array_access",
    "call": "call call_expression new_expression method_invocation object_creation_expression",
    "macro": "macro_invocation",
    "op": "binary_operator boolean_operator comparison_operator not_operator unary_operator binary_expression"
    " unary_expression",
    "list": "list tuple set array expression_list pattern_list list_pattern tuple_pattern array_pattern literal_value"
    " array_expression tuple_expression array_initializer slice_pattern",
    "map": "dictionary object object_pattern dict_pattern",
    "pair": "pair pair_pattern keyword_argument keyed_element",
    "assign": "assignment augmented_assignment named_expression assignment_expression variable_declarator"
    " augmented_assignment_expression update_expression field_definition public_field_definition default_parameter"
    " typed_default_parameter assignment_pattern required_parameter optional_parameter short_var_declaration var_spec"
    " const_spec assignment_statement inc_statement let_declaration const_item static_item compound_assignment_expr",
    "if": "if_statement elif_clause ternary_expression conditional_expression if_expression",
    "switch": "match_statement switch_statement expression_switch_statement match_expression switch_expression",
    "function": "function_definition lambda function_declaration function_expression arrow_function method_definition"
    " generator_function generator_function_declaration method_declaration func_literal function_item"
    " closure_expression lambda_expression",
    "class": "class_definition class_declaration class",
    "return": "return_statement return_expression",
    "raise": "raise_statement throw_statement",
    "assert": "assert_statement",
    "block": "block statement_block statement_list",
    "import": "import_statement import_from_statement",
    "wrapper": "parenthesized_expression expression_statement else_clause await await_expression as_expression"
    " non_null_expression satisfies_expression interpolation template_substitution case_pattern dotted_name"
    " computed_property_name composite_literal literal_element array_creation_expression reference_expression"
    " match_pattern switch_label typed_parameter parameter formal_parameter",
    "ignored": "comment line_comment block_comment hash_bang_line type type_annotation type_identifier type_arguments"
    " type_parameters primitive_type integral_type floating_point_type slice_type map_type array_type generic_type"
    " reference_type dimensions modifiers accessibility_modifier visibility_modifier mutable_specifier"
    " interface_declaration type_alias_declaration string_start string_end line_continuation optional_chain",
}
MEANINGS = {node_type: meaning for meaning, node_types in _TYPES.items() for node_type in node_types.split()}
OPERATORS = {"===": "==", "is": "==", "!==": "!=", "is not": "!=", "&&": "and", "||": "or", "??": "or", "!": "not"}


def suffix_of(path: str) -> str:
    return PurePosixPath(path).suffix.lower()


@cache
def language(suffix: str) -> Language | None:
    return next((Language(load()) for suffixes, load in GRAMMARS.items() if suffix in suffixes.split()), None)
