# A row for each model_type, as the classes of transformers 5.17 read its config and build its model.
# tests/python/test_llm_architectures.py holds every row to those. block.yaml has the formulas' names.
#
#   like       the row that it starts from; the default is block.yaml's `common`
#   sizes      the defaults of vocab_size, hidden_size, intermediate_size, num_hidden_layers, num_attention_heads
#              and num_key_value_heads; `-` for one that is no key
#   keys       the other keys that the class reads, with their defaults, which may be formulas
#   terms      what a config cannot set
#   spellings  other names of a key
#   modules    a layer's modules where they have other names; one name stands for all that the layer has
#   blocks_at  the path of the blocks in a checkpoint, or the paths that it may be
#   refuses    for a key, what is not modelled, and when a config asks for that

architectures:
  # ---- Dense ----
  llama:
    sizes: [32000, 4096, 11008, 32, 32, null]
    keys: {attention_bias: no, mlp_bias: no}
  granite: {like: llama}
  hyperclovax: {like: llama}
  granite_swa:
    like: llama
    sizes: [100352, 2560, 8192, 24, 20, 4]
    keys: {sliding_window: 128, tie_word_embeddings: yes}
    terms: {slides: block % 4, has_sinks: yes}
  helium:
    like: llama
    sizes: [48000, 2560, 7040, 24, 20, 20]
    keys: {head_dim: 128}
    terms: {output_bias: no}
  seed_oss:
    sizes: [155136, 4096, 27648, 64, 80, 8]
    keys: {head_dim: 128, attention_bias: yes, attention_out_bias: no, mlp_bias: no}
    terms: {output_bias: attention_out_bias}
  smollm3:
    like: llama
    sizes: [128256, 2048, 11008, 36, 16, 4]
    keys:
      use_sliding_window: no
      sliding_window: null
      no_rope_layer_interval: 4
      no_rope_layers: (block + 1) % no_rope_layer_interval != 0
      tie_word_embeddings: yes
    terms: {slides: not no_rope_layers, rotates: no_rope_layers}
  cwm:
    sizes: [128256, 6144, 21504, 64, 48, 8]
    keys: {head_dim: 128, sliding_window: 8192, mlp_bias: no}
    terms: {slides: block % 4}
  mistral:
    sizes: [32000, 4096, 14336, 32, 32, 8]
    keys: {sliding_window: 4096}
    terms: {slides: yes}
  ministral: {like: mistral}
  ministral3:
    like: mistral
    sizes: [131072, 4096, 14336, 34, 32, 8]
    keys: {head_dim: 128, sliding_window: null}
  qwen2:
    sizes: [151936, 4096, 22016, 32, 32, 32]
    keys: {use_sliding_window: no, sliding_window: 4096, max_window_layers: 28}
    terms: {slides: block >= max_window_layers, qkv_bias: yes}
  qwen2_vl_text:
    like: qwen2
    sizes: [152064, 8192, 29568, 80, 64, 8]
    keys: {max_window_layers: 80}
    terms: {head_dim: "share(hidden_size, num_attention_heads)"}
  qwen2_5_vl_text: {like: qwen2_vl_text}
  qwen3:
    like: qwen2
    keys: {head_dim: 128, attention_bias: no}
    terms: {qkv_bias: attention_bias, use_qk_norm: yes}
  qwen3_vl_text: {like: qwen3, terms: {use_sliding_window: no}}
  gemma:
    sizes: [256000, 3072, 24576, 28, 16, 16]
    keys: {head_dim: 256, attention_bias: no, tie_word_embeddings: yes}
  gemma2:
    like: gemma
    sizes: [256000, 2304, 9216, 26, 8, 4]
    keys: {sliding_window: 4096, attn_logit_softcapping: 1}
    terms: {slides: block % 2 == 0}
  vaultgemma: {like: gemma2}
  gemma3_text:
    like: gemma2
    sizes: [262208, 2304, 9216, 26, 8, 4]
    keys: {sliding_window_pattern: 6, attn_logit_softcapping: 0}
    terms: {slides: (block + 1) % sliding_window_pattern, use_qk_norm: yes}
  gemma4_unified_text:
    like: gemma
    sizes: [262144, 2304, 9216, 30, 8, 4]
    keys:
      sliding_window: 1024
      global_head_dim: 512
      num_global_key_value_heads: null
      per_layer_config: 0
      attention_k_eq_v: no
      num_kv_shared_layers: 0
      use_double_wide_mlp: no
    terms:
      slides: (block + 1) % 6
      is_global: layer_types == full_attention or block + 1 == num_hidden_layers
      window: select(is_global, 0, sliding_window)
      key_size: select(is_global and not per_layer_config, global_head_dim, head_dim)
      all_kv_heads: >-
        select(is_global and attention_k_eq_v and not per_layer_config, num_global_key_value_heads, num_key_value_heads)
      has_own_keys: block < num_hidden_layers - num_kv_shared_layers
      has_own_values: has_own_keys and not (is_global and attention_k_eq_v)
      dense_size: intermediate_size * (1 + (use_double_wide_mlp and not has_own_keys))
      use_qk_norm: yes
  gemma4_text:
    like: gemma4_unified_text
    keys:
      sliding_window: 512
      hidden_size_per_layer_input: 256
      vocab_size_per_layer_input: 262144
      enable_moe_block: no
      num_experts: null
      num_experts_per_tok: null
      moe_intermediate_size: null
    spellings: {num_experts_per_tok: top_k_experts}
    terms:
      has_experts: enable_moe_block
      has_dense_mlp: yes
      other_embeddings: ceil_div(vocab_size_per_layer_input, tp) * num_hidden_layers * hidden_size_per_layer_input
    modules: {experts_gate_up: ["experts.#.gate_proj", "experts.#.up_proj"], experts_down: "experts.#.down_proj"}
  phi3:
    sizes: [32064, 3072, 8192, 32, 32, null]
    keys: {sliding_window: null}
    terms: {slides: yes}
    modules: {qkv: self_attn.qkv_proj, gate_up: mlp.gate_up_proj}
  glm:
    sizes: [151552, 4096, 13696, 40, 32, 2]
    keys: {head_dim: 128, attention_bias: yes}
    terms: {output_bias: no}
    modules: {gate_up: mlp.gate_up_proj}
  glm4: {like: glm}
  glm4v_text: {like: glm, terms: {attention_bias: yes, head_dim: "share(hidden_size, num_attention_heads)"}}
  olmo:
    sizes: [50304, 4096, 11008, 32, 32, null]
    keys: {attention_bias: no}
  olmo2: {like: olmo, terms: {use_qk_norm: yes}}
  olmo3: {like: olmo2, keys: {sliding_window: 4096}, terms: {slides: (block + 1) % 4}}
  cohere:
    sizes: [256000, 8192, 22528, 40, 64, null]
    keys: {attention_bias: no, use_qk_norm: no, tie_word_embeddings: yes}
    terms: {use_parallel_residual: yes}
  cohere2:
    like: cohere
    keys: {sliding_window: 4096, sliding_window_pattern: 4}
    terms:
      slides: (block + 1) % sliding_window_pattern
      rotates: window
      use_qk_norm: no
  exaone4:
    sizes: [102400, 4096, 16384, 32, 32, 32]
    keys: {sliding_window: 4096, sliding_window_pattern: 4}
    terms:
      slides: sliding_window and (block + 1) % sliding_window_pattern
      rotates: window or not sliding_window
      use_qk_norm: yes
  ernie4_5:
    sizes: [103424, 1024, 3072, 18, 16, 2]
    keys: {head_dim: 128, use_bias: no, tie_word_embeddings: yes}
    terms: {attention_bias: use_bias, mlp_bias: use_bias}
  hunyuan_v1_dense:
    sizes: [290943, 4096, 11008, 32, 32, null]
    keys: {attention_bias: no}
    terms: {use_qk_norm: yes}
  stablelm:
    sizes: [50304, 2560, 6912, 32, 32, 32]
    keys: {use_qkv_bias: no, qk_layernorm: no, use_parallel_residual: no}
    terms: {qkv_bias: use_qkv_bias, use_qk_norm: qk_layernorm, head_dim: "share(hidden_size, num_attention_heads)"}

  # ---- Dense, with an MLP that has no gate ----
  arcee: {like: llama, sizes: [32000, 2560, 18432, 32, 32, null], terms: {is_gated: no}}
  nemotron: {like: arcee, sizes: [256000, 6144, 24576, 32, 48, null]}
  jais2: {like: arcee, sizes: [150272, 3328, 26624, 32, 26, null], keys: {attention_bias: yes, mlp_bias: yes}}
  apertus: {like: arcee, sizes: [131072, 4096, 14336, 32, 32, null], terms: {mlp_bias: no, use_qk_norm: yes}}
  starcoder2:
    sizes: [49152, 3072, 12288, 30, 24, 2]
    keys: {sliding_window: null, use_bias: yes, tie_word_embeddings: yes}
    terms: {slides: yes, attention_bias: use_bias, mlp_bias: use_bias, is_gated: no}
    modules: {up: mlp.c_fc, down: mlp.c_proj}
  phi:
    sizes: [51200, 2048, 8192, 24, 32, null]
    keys: {qk_layernorm: no}
    terms:
      {attention_bias: yes, mlp_bias: yes, lm_head_bias: yes, is_gated: no, use_parallel_residual: yes, use_qk_norm: qk_layernorm}
    modules: {output: self_attn.dense, up: mlp.fc1, down: mlp.fc2}
  gpt_neox:
    sizes: [50432, 6144, 24576, 44, 64, "-"]
    keys: {attention_bias: yes, use_parallel_residual: yes}
    terms: &early
      num_key_value_heads: num_attention_heads
      head_dim: share(hidden_size, num_attention_heads)
      mlp_bias: yes
      is_gated: no
    blocks_at: gpt_neox.layers
    modules:
      {qkv: attention.query_key_value, output: attention.dense, up: mlp.dense_h_to_4h, down: mlp.dense_4h_to_h}
  gpt2:
    sizes: [50257, 768, "-", 12, 12, "-"]
    keys: {n_inner: null, max_position_embeddings: 1024, tie_word_embeddings: yes}
    spellings: {hidden_size: n_embd, num_hidden_layers: n_layer, num_attention_heads: n_head, max_position_embeddings: n_positions}
    terms: {<<: *early, dense_size: n_inner, attention_bias: yes, rotates: no, other_embeddings: max_position_embeddings * hidden_size}
    blocks_at: transformer.h
    modules: {qkv: attn.c_attn, output: attn.c_proj, up: mlp.c_fc, down: mlp.c_proj}
  gptj:
    like: gpt2
    sizes: [50400, 4096, "-", 28, 16, "-"]
    keys: {tie_word_embeddings: no}
    terms: {attention_bias: no, lm_head_bias: yes, rotates: yes, use_parallel_residual: yes, other_embeddings: 0}
    modules: {qkv: [attn.q_proj, attn.k_proj, attn.v_proj], output: attn.out_proj, up: mlp.fc_in, down: mlp.fc_out}
  opt:
    sizes: [50272, 768, "-", 12, 12, "-"]
    keys: {ffn_dim: 3072, max_position_embeddings: 2048, enable_bias: yes, word_embed_proj_dim: null, tie_word_embeddings: yes}
    terms:
      <<: *early
      dense_size: ffn_dim
      attention_bias: enable_bias
      mlp_bias: enable_bias
      rotates: no
      other_embeddings: (max_position_embeddings + 2) * hidden_size
    refuses: {word_embed_proj_dim: {an embedding of another width: word_embed_proj_dim != hidden_size}}
    blocks_at: model.decoder.layers
    modules: {output: self_attn.out_proj, up: fc1, down: fc2}
  bloom:
    sizes: [250880, 64, "-", 2, 8, "-"]
    keys: {tie_word_embeddings: yes}
    spellings: {hidden_size: n_embed, num_hidden_layers: n_layer, num_attention_heads: n_head}
    terms: {<<: *early, dense_size: 4 * hidden_size, attention_bias: yes, alibi: yes, rotates: not alibi}
    blocks_at: transformer.h
    modules:
      {qkv: self_attention.query_key_value, output: self_attention.dense, up: mlp.dense_h_to_4h, down: mlp.dense_4h_to_h}
  falcon:
    like: bloom
    sizes: [65024, 4544, "-", 32, 71, null]
    keys: {n_inner: null, alibi: no, bias: no, multi_query: yes, new_decoder_architecture: no, parallel_attn: yes}
    spellings: {num_key_value_heads: num_kv_heads, n_inner: ffn_hidden_size}
    terms:
      all_kv_heads: select(new_decoder_architecture, num_key_value_heads, select(multi_query, 1, num_attention_heads))
      dense_size: n_inner
      attention_bias: bias
      mlp_bias: bias
      use_parallel_residual: parallel_attn or new_decoder_architecture

  # ---- Experts ----
  mixtral:
    like: mistral
    keys: {sliding_window: null, num_experts: 8, num_experts_per_tok: 2}
    spellings: {num_experts: num_local_experts}
    terms: {has_experts: yes, expert_size: intermediate_size}
    modules:
      experts_gate_up: ["block_sparse_moe.experts.#.w1", "block_sparse_moe.experts.#.w3"]
      experts_down: "block_sparse_moe.experts.#.w2"
  phimoe:
    like: mixtral
    sizes: [32064, 4096, 6400, 32, 32, 8]
    keys: {num_experts: 16, attention_bias: no, lm_head_bias: no}
  minimax_m2:
    like: mixtral
    sizes: [200064, 3072, 1536, 62, 48, 8]
    keys: {head_dim: 128, num_experts: 256, num_experts_per_tok: 8, attn_type_list: 1}
    terms: {sliding_window: 0, use_qk_norm: yes}
    refuses: {attn_type_list: {lightning attention: attn_type_list != 1}}
  granitemoe:
    sizes: [32000, 4096, 11008, 32, 32, null]
    keys: {attention_bias: no, num_experts: 8, num_experts_per_tok: 2}
    spellings: {num_experts: num_local_experts}
    terms: {has_experts: yes, expert_size: intermediate_size}
    modules: {experts_gate_up: block_sparse_moe.input_linear, experts_down: block_sparse_moe.output_linear}
  granitemoeshared:
    like: granitemoe
    keys: {shared_intermediate_size: 0}
    terms: {shared_size: shared_intermediate_size}
    modules: {shared_gate_up: shared_mlp.input_linear, shared_down: shared_mlp.output_linear}
  olmoe:
    like: olmo2
    sizes: [50304, 2048, 2048, 16, 16, null]
    keys: {num_experts: 64, num_experts_per_tok: 8}
    spellings: {num_experts: num_local_experts}
    terms: {has_experts: yes, expert_size: intermediate_size}
  flex_olmo: {like: olmoe, sizes: [100352, 4096, 11008, 32, 32, null], keys: {num_experts: 7, num_experts_per_tok: 5}}
  gpt_oss:
    sizes: [201088, 2880, 2880, 36, 64, 8]
    keys: {head_dim: 64, attention_bias: yes, sliding_window: 128, num_experts: 128, num_experts_per_tok: 4}
    spellings: {num_experts: num_local_experts, num_experts_per_tok: experts_per_token}
    terms:
      {slides: block % 2 == 0, has_sinks: yes, has_experts: yes, expert_size: intermediate_size, expert_bias: yes, router_bias: yes}
    modules: {experts_gate_up: mlp.experts.gate_up_proj, experts_down: mlp.experts.down_proj}
  llama4_text:
    sizes: [202048, 5120, 8192, 48, 40, 8]
    keys:
      head_dim: 128
      attention_bias: no
      intermediate_size_mlp: 16384
      num_experts: 16
      num_experts_per_tok: 1
      interleave_moe_layer_step: 1
      moe_layers: interleave_moe_layer_step and (block + 1) % interleave_moe_layer_step == 0
      attention_chunk_size: 8192
      no_rope_layer_interval: 4
      no_rope_layers: (block + 1) % no_rope_layer_interval != 0
      layer_types: select(no_rope_layers, chunked_attention, full_attention)
      norms_heads: yes
    spellings: {num_experts: num_local_experts, norms_heads: use_qk_norm}
    terms:
      has_chunks: yes
      rotates: no_rope_layers
      use_qk_norm: norms_heads and rotates
      has_experts: moe_layers
      dense_size: intermediate_size_mlp
      expert_size: intermediate_size
      num_shared_experts: 1
    modules:
      experts_gate_up: ["feed_forward.experts.#.gate_proj", "feed_forward.experts.#.up_proj"]
      experts_down: "feed_forward.experts.#.down_proj"
      shared_gate_up: [feed_forward.shared_expert.gate_proj, feed_forward.shared_expert.up_proj]
      shared_down: feed_forward.shared_expert.down_proj
      gate_up: [feed_forward.gate_proj, feed_forward.up_proj]
      down: feed_forward.down_proj
  qwen3_moe:
    sizes: [151936, 2048, 6144, 24, 32, 4]
    keys:
      attention_bias: no
      use_sliding_window: no
      sliding_window: 4096
      num_experts: 128
      num_experts_per_tok: 8
      moe_intermediate_size: 768
      decoder_sparse_step: 1
      mlp_only_layers: 0
    spellings: {num_experts: num_local_experts}
    terms:
      slides: yes
      use_qk_norm: yes
      has_experts: num_experts and not mlp_only_layers and (block + 1) % decoder_sparse_step == 0
  qwen3_vl_moe_text:
    like: qwen3_moe
    sizes: [151936, 2048, 5632, 24, 16, 16]
    keys: {num_experts: 60, num_experts_per_tok: 4, moe_intermediate_size: 1408}
    terms: {use_sliding_window: no}
  qwen2_moe:
    like: qwen3_vl_moe_text
    keys: {use_sliding_window: no, max_window_layers: 28, qkv_bias: yes, shared_expert_intermediate_size: 5632}
    terms:
      slides: block % 2 == 0 and block < max_window_layers
      attention_bias: no
      use_qk_norm: no
      shared_size: shared_expert_intermediate_size
      has_shared_router: yes
    modules: &qwen_shared
      shared_gate_up: [mlp.shared_expert.gate_proj, mlp.shared_expert.up_proj]
      shared_down: mlp.shared_expert.down_proj
  mellum:
    like: qwen3_moe
    sizes: [98304, 2304, 7168, 28, 32, 4]
    keys: {head_dim: 128, sliding_window: 1024, num_experts: 64, moe_intermediate_size: 896, mlp_layer_types: sparse}
    terms: {slides: no, use_sliding_window: yes, has_experts: mlp_layer_types == sparse}
  glm4_moe:
    sizes: [151552, 4096, 10944, 46, 96, 8]
    keys:
      attention_bias: no
      use_qk_norm: no
      num_experts: 128
      num_experts_per_tok: 8
      num_shared_experts: 1
      moe_intermediate_size: 1408
      first_k_dense_replace: 1
    spellings: &deepseek_spellings
      {num_experts: [n_routed_experts, num_local_experts], num_shared_experts: n_shared_experts}
    terms: {output_bias: no, has_experts: block >= first_k_dense_replace}
  glm4v_moe_text: {like: glm4_moe, sizes: [151424, 4096, 10944, 46, 96, 8], keys: {attention_bias: yes}, terms: {use_qk_norm: no}}
  solar_open:
    like: glm4_moe
    sizes: [196608, 4096, "-", 48, 64, 8]
    keys: {head_dim: 128, moe_intermediate_size: 1280}
    terms: {has_experts: yes, use_qk_norm: no}
  dots1:
    like: glm4_moe
    sizes: [152064, 4608, 10944, 62, 32, 32]
    keys:
      {num_experts: null, num_experts_per_tok: null, num_shared_experts: null, first_k_dense_replace: 0, sliding_window: 4096, max_window_layers: 62}
    terms: {slides: block >= max_window_layers, output_bias: attention_bias, use_qk_norm: yes}
  ernie4_5_moe:
    like: ernie4_5
    sizes: [103424, 2560, 12288, 28, 20, 4]
    keys:
      head_dim: null
      num_experts: 64
      num_experts_per_tok: 6
      num_shared_experts: 2
      moe_intermediate_size: 1536
      moe_layer_start_index: 1
      moe_layer_end_index: -1
      moe_layer_interval: 1
    spellings: {num_experts: moe_num_experts, num_experts_per_tok: moe_k, num_shared_experts: moe_num_shared_experts}
    terms:
      lm_head_bias: use_bias
      has_experts: >-
        (block + 1) % moe_layer_interval == 0 and block >= moe_layer_start_index
        and (moe_layer_end_index < 0 or block <= moe_layer_end_index)
  exaone_moe:
    like: exaone4
    keys:
      num_experts: 64
      num_experts_per_tok: 8
      num_shared_experts: 1
      moe_intermediate_size: 1024
      first_k_dense_replace: 1
      mlp_layer_types: select(block < first_k_dense_replace, dense, sparse)
    terms: {has_experts: mlp_layer_types == sparse}
  hunyuan_v1_moe:
    like: hunyuan_v1_dense
    keys: {num_experts: 1, num_experts_per_tok: 1, num_shared_experts: 1, moe_intermediate_size: intermediate_size}
    spellings: {num_experts: num_local_experts, num_experts_per_tok: moe_topk, num_shared_experts: num_shared_expert}
    terms: {has_experts: yes, expert_size: intermediate_size, shared_size: intermediate_size}
    refuses:
      moe_intermediate_size: {an expert of another width than intermediate_size: moe_intermediate_size != intermediate_size}
      num_shared_experts: {any number of shared experts but one: num_shared_experts != 1}
    modules: {shared_gate_up: [mlp.shared_mlp.gate_proj, mlp.shared_mlp.up_proj], shared_down: mlp.shared_mlp.down_proj}
  hy_v3:
    like: llama
    sizes: [120832, 4096, 13312, 80, 64, 8]
    keys:
      head_dim: 128
      num_experts: 192
      num_experts_per_tok: 8
      num_shared_experts: 1
      moe_intermediate_size: 1536
      mlp_layer_types: select(block, sparse, dense)
    spellings: {num_experts: num_local_experts}
    terms: {use_qk_norm: yes, has_experts: mlp_layer_types == sparse}
  afmoe:
    sizes: [200192, 2048, 6144, 32, 16, null]
    keys:
      head_dim: 128
      attention_bias: no
      sliding_window: 1024
      global_attn_every_n_layers: 4
      num_experts: 64
      num_experts_per_tok: 6
      num_shared_experts: 2
      moe_intermediate_size: 1408
      first_k_dense_replace: 1
    spellings: {first_k_dense_replace: num_dense_layers}
    terms:
      slides: (block + 1) % global_attn_every_n_layers
      rotates: window
      use_qk_norm: yes
      has_gate_beside_q: yes
      has_experts: block >= first_k_dense_replace
  mimo_v2_flash:
    sizes: [152576, 4096, 16384, 48, 64, 4]
    keys:
      head_dim: 192
      v_head_dim: 128
      attention_bias: no
      sliding_window: 128
      num_experts: 256
      num_experts_per_tok: 8
      moe_intermediate_size: 2048
      mlp_layer_types: select(moe_layer_freq, sparse, dense)
      # Xiaomi's own code reads the rest, which transformers holds at these values.
      moe_layer_freq: block > 0
      hybrid_layer_pattern: block > 0 and (block + 1) % 6
      num_shared_experts: null
      swa_num_key_value_heads: 2 * num_key_value_heads
      swa_num_attention_heads: num_attention_heads
      swa_head_dim: head_dim
      swa_v_head_dim: v_head_dim
    spellings: {num_experts: [n_routed_experts, num_local_experts], num_shared_experts: n_shared_experts}
    terms:
      slides: hybrid_layer_pattern
      has_sinks: window > 0
      output_bias: no
      all_kv_heads: select(window, swa_num_key_value_heads, num_key_value_heads)
      key_size: select(window, swa_head_dim, head_dim)
      value_size: select(window, swa_v_head_dim, v_head_dim)
      has_experts: mlp_layer_types == sparse
    refuses: {swa_num_attention_heads: {another number of heads in a window: swa_num_attention_heads != num_attention_heads}}

  # ---- Latent attention ----
  youtu:
    sizes: [128256, 2048, 6144, 32, 16, "-"]
    keys:
      attention_bias: no
      tie_word_embeddings: yes
      q_lora_rank: 1536
      kv_lora_rank: 512
      qk_nope_head_dim: 128
      qk_rope_head_dim: 64
      v_head_dim: 128
    terms: {all_kv_heads: num_attention_heads, key_size: qk_nope_head_dim + qk_rope_head_dim, value_size: v_head_dim}
  minicpm3:
    like: youtu
    sizes: [73448, 2560, 6400, 62, 40, "-"]
    keys: {q_lora_rank: 768, kv_lora_rank: 256, qk_nope_head_dim: 64, qk_rope_head_dim: 32, v_head_dim: 64, mlp_bias: no}
  deepseek_v3:
    like: youtu
    sizes: [129280, 7168, 18432, 61, 128, "-"]
    keys:
      tie_word_embeddings: no
      num_experts: 256
      num_experts_per_tok: 8
      num_shared_experts: 1
      moe_intermediate_size: 2048
      first_k_dense_replace: 3
      moe_layer_freq: 1
    spellings: *deepseek_spellings
    terms: {has_experts: block >= first_k_dense_replace}
    # DeepSeek's own code reads it, and transformers does not.
    refuses: {moe_layer_freq: {a dense block between those with experts: moe_layer_freq != 1}}
  deepseek_v2:
    like: deepseek_v3
    sizes: [102400, 4096, 11008, 32, 32, "-"]
    keys:
      {mlp_bias: no, num_experts: 64, num_experts_per_tok: null, num_shared_experts: 2, moe_intermediate_size: 1407, first_k_dense_replace: 0}
  mistral4:
    like: deepseek_v3
    sizes: [131072, 4096, 12288, 36, 32, "-"]
    keys: {q_lora_rank: 1024, kv_lora_rank: 256, qk_nope_head_dim: 64, num_experts: 128, num_experts_per_tok: 4, first_k_dense_replace: 0}
  axk1: {like: deepseek_v3, sizes: [163840, 7168, 18432, 61, 64, "-"], keys: {num_experts: 192, first_k_dense_replace: 1}}
  glm4_moe_lite:
    like: deepseek_v3
    sizes: [154880, 2048, 10240, 47, 20, "-"]
    keys:
      q_lora_rank: 768
      qk_nope_head_dim: 192
      v_head_dim: 256
      num_experts: 64
      num_experts_per_tok: 4
      moe_intermediate_size: 1536
      mlp_layer_types: select(block, sparse, dense)
    terms: {has_experts: mlp_layer_types == sparse}
  deepseek_v32:
    like: deepseek_v3
    keys:
      index_topk: 2048
      index_head_dim: 128
      index_n_heads: 64
      mlp_layer_types: select(block < first_k_dense_replace, dense, sparse)
    terms: {has_experts: mlp_layer_types == sparse}
    refuses: {q_lora_rank: {an indexer without it: not q_lora_rank}}
  glm_moe_dsa:
    like: deepseek_v32
    sizes: [154880, 6144, 12288, 78, 64, "-"]
    keys:
      q_lora_rank: 2048
      qk_nope_head_dim: 192
      v_head_dim: 256
      index_n_heads: 32
      index_topk_freq: 1
      index_skip_topk_offset: 2
      index_topk_pattern: select(max(block + 1 - index_skip_topk_offset, 0) % index_topk_freq, shared, full)
      indexer_types: index_topk_pattern
    terms: {has_indexer: indexer_types == full}

  # ---- Gated delta networks or Mamba-2 between blocks of attention ----
  qwen3_5_text:
    sizes: [248320, 4096, 12288, 32, 16, 4]
    keys:
      head_dim: 256
      attention_bias: no
      full_attention_interval: 4
      linear_conv_kernel_dim: 4
      linear_key_head_dim: 128
      linear_value_head_dim: 128
      linear_num_key_heads: 16
      linear_num_value_heads: 32
    terms: {recurs: (block + 1) % full_attention_interval, has_gate_in_q: yes, use_qk_norm: yes}
  qwen3_5_moe_text:
    like: qwen3_5_text
    sizes: [248320, 2048, "-", 40, 16, 2]
    keys: {num_experts: 256, num_experts_per_tok: 8, moe_intermediate_size: 512, shared_expert_intermediate_size: 512}
    terms: {has_experts: yes, shared_size: shared_expert_intermediate_size, has_shared_router: yes}
    modules: *qwen_shared
  qwen3_next:
    like: qwen3_5_moe_text
    sizes: [151936, 2048, 5632, 48, 16, 2]
    keys: {num_experts: 512, num_experts_per_tok: 10, decoder_sparse_step: 1, mlp_only_layers: 0}
    terms: {has_experts: num_experts and not mlp_only_layers and (block + 1) % decoder_sparse_step == 0}
    modules: {linear_qkvz: linear_attn.in_proj_qkvz, linear_ba: linear_attn.in_proj_ba}
  granitemoehybrid:
    like: granitemoe
    keys:
      shared_intermediate_size: 1024
      position_embedding_type: null
      mamba_n_heads: 128
      mamba_n_groups: 1
      mamba_d_state: 256
      mamba_d_conv: 4
      mamba_expand: 2
      mamba_proj_bias: no
    spellings: {layer_types: layers_block_type}
    terms:
      recurs: yes
      is_mamba: yes
      linear_bias: mamba_proj_bias
      linear_num_value_heads: mamba_n_heads
      linear_value_head_dim: share(mamba_expand * hidden_size, mamba_n_heads)
      linear_num_key_heads: mamba_n_groups
      linear_key_head_dim: mamba_d_state
      linear_conv_kernel_dim: mamba_d_conv
      rotates: position_embedding_type == rope
      has_experts: num_experts > 0
      has_dense_mlp: yes
      dense_size: shared_intermediate_size
    modules: {linear_output: mamba.out_proj, gate_up: shared_mlp.input_linear, down: shared_mlp.output_linear}
  # Each block is one of Mamba, attention, experts and an MLP.
  nemotron_h:
    sizes: [131072, 4096, 21504, "-", 32, 8]
    keys:
      head_dim: 128
      mlp_bias: no
      use_bias: no
      hybrid_override_pattern: block
      layers_block_type: hybrid_override_pattern
      mamba_num_heads: 128
      mamba_head_dim: 64
      n_groups: 8
      ssm_state_size: 128
      conv_kernel: 4
      num_experts: 8
      num_experts_per_tok: 2
      moe_intermediate_size: 7688
      moe_shared_expert_intermediate_size: 7688
      moe_latent_size: null
    spellings:
      layers_block_type: layer_types
      head_dim: attention_head_dim
      num_experts: [n_routed_experts, num_local_experts]
      n_groups: mamba_n_groups
      conv_kernel: mamba_d_conv
    terms:
      num_hidden_layers: 4
      tie_word_embeddings: no
      branches: 1
      layer_types: select(layers_block_type == mamba, linear_attention, full_attention)
      has_attention: layers_block_type == attention or is_linear
      rotates: no
      is_mamba: yes
      linear_bias: use_bias
      linear_num_value_heads: mamba_num_heads
      linear_value_head_dim: mamba_head_dim
      linear_num_key_heads: n_groups
      linear_key_head_dim: ssm_state_size
      linear_conv_kernel_dim: conv_kernel
      is_gated: no
      has_experts: layers_block_type == moe
      shared_size: moe_shared_expert_intermediate_size
      has_dense_mlp: layers_block_type == mlp
    blocks_at: [backbone.layers, model.layers]
    modules:
      qkv: [mixer.q_proj, mixer.k_proj, mixer.v_proj]
      output: mixer.o_proj
      linear_input: mixer.in_proj
      linear_output: mixer.out_proj
      experts_down: "mixer.experts.#.down_proj"
      shared_down: mixer.shared_experts.down_proj
      up: mixer.up_proj
      down: mixer.down_proj

# Other names of those. A larger model's name counts where its text_config has none, or where it has no text_config.
also:
  kimi_k2: deepseek_v3
  kimi_k25: deepseek_v3
  llama4: llama4_text
  gemma3: gemma3_text
  gemma4: gemma4_text
  glm4v: glm4v_text
  glm4v_moe: glm4v_moe_text
  qwen2_vl: qwen2_vl_text
  qwen2_5_vl: qwen2_5_vl_text
  qwen3_vl: qwen3_vl_text
  qwen3_vl_moe: qwen3_vl_moe_text
  qwen3_5: qwen3_5_text
  qwen3_5_moe: qwen3_5_moe_text

# Well-known architectures that have no row, by the layer that cannot be priced.
unpriced:
  Mamba-1 layers: [mamba, falcon_mamba, jamba, zamba]
  Mamba-2 beside attention in one block: [falcon_h1, zamba2]
  block-sparse attention: [minimax_m3, minimax_m3_vl_text]
  hyper-connections: [glm5_next_text, hy_v4, qwen4_exp_text]
  blocks that an architecture search has reshaped: [nemotron-nas]
  compressed sparse attention: [deepseek_v4]
  Kimi delta attention: [kimi_linear]
  lightning attention: [minimax, minimax_text_01, minimax_m1]
  short convolutions in place of attention: [lfm2, lfm2_moe]
  recurrent layers: [recurrent_gemma, rwkv, xlstm]
  cross-attention: [mllama_text_model, t5, t5gemma, t5gemma2, bart, whisper]
  experts that compute nothing: [longcat_flash]
  alternating updates (AltUp): [gemma3n_text]
