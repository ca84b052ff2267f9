"""A GGUF of about 250 KB whose weights spell out a fixed reply, so that real servers answer at once."""

import gguf
import numpy as np

PLAIN_TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant:"
TOOLS_TEMPLATE = (
    "{% if tools %}Tools: {{ tools | tojson }}\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}"
    "{% for c in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}\n</tool_call>'
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
_WIDTH, _END = 64, 2


def write_model(path, *pieces, endless=False, window=8192, template=PLAIN_TEMPLATE):
    """Whatever the prompt, the model says `pieces`, which must all differ. `endless` repeats the last one.

    Its one layer adds nothing, so each token alone decides the next. A prompt takes a token for each byte.
    """
    kinds = gguf.TokenType
    vocabulary = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    vocabulary |= {f"<0x{byte:02X}>": kinds.BYTE for byte in range(256)}
    first = len(vocabulary)
    vocabulary |= {piece.replace(" ", "▁"): kinds.NORMAL for piece in pieces}
    size = len(vocabulary)
    assert size == first + len(pieces)

    # Dimension 0 stands for any token of the prompt, and dimension n for the nth piece.
    embedding, output = np.zeros((2, size, _WIDTH), np.float32)
    embedding[:first, 0] = 1
    for step, token in enumerate(range(first, size)):
        embedding[token, step + 1] = 1
        output[token, step] = 10
    output[size - 1 if endless else _END, len(pieces)] = 10

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.ALL_F32)
    writer.add_context_length(window)
    writer.add_block_count(1)
    writer.add_embedding_length(_WIDTH)
    writer.add_feed_forward_length(_WIDTH)
    writer.add_head_count(1)
    writer.add_head_count_kv(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("llama")
    writer.add_token_list(list(vocabulary))
    writer.add_token_types(list(vocabulary.values()))
    writer.add_token_scores([0.0] * size)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(_END)
    writer.add_chat_template(template)
    writer.add_tensor("token_embd.weight", embedding)
    writer.add_tensor("output.weight", output)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        writer.add_tensor(f"{name}.weight", np.ones(_WIDTH, np.float32))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        writer.add_tensor(f"blk.0.{name}.weight", np.zeros((_WIDTH, _WIDTH), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
