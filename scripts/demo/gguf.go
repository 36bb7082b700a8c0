package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// This file turns SmolLM2 from safetensors into GGUF. The usual converter needs Python and PyTorch.

// GGUF's numbers for the types of settings and of tensors.
const (
	ggufUint32, ggufInt32, ggufFloat32, ggufString, ggufArray uint32 = 4, 5, 6, 8, 9
	tensorF32, tensorBF16                                     uint32 = 0, 30
)

const (
	ggufVersion   = 3
	ggufAlignment = 32
)

var tensorNames = strings.NewReplacer(
	"model.embed_tokens", "token_embd", "model.norm", "output_norm", "model.layers", "blk",
	"input_layernorm", "attn_norm", "post_attention_layernorm", "ffn_norm",
	"self_attn.q_proj", "attn_q", "self_attn.k_proj", "attn_k", "self_attn.v_proj", "attn_v", "self_attn.o_proj", "attn_output",
	"mlp.gate_proj", "ffn_gate", "mlp.up_proj", "ffn_up", "mlp.down_proj", "ffn_down",
)

type tensor struct {
	Type    string    `json:"dtype"`
	Shape   []uint64  `json:"shape"`
	Offsets [2]uint64 `json:"data_offsets"`
}

// convert reads the model in dir and writes it to target.
func convert(dir, target string) error {
	config, configErr := os.ReadFile(filepath.Join(dir, "config.json"))
	tokenizer, tokenizerErr := os.ReadFile(filepath.Join(dir, "tokenizer.json"))
	tensors, weights, weightsErr := readSafetensors(filepath.Join(dir, "model.safetensors"))
	if err := errors.Join(configErr, tokenizerErr, weightsErr); err != nil {
		return err
	}
	var settings, index, head ggufBuffer
	headSize := settings.architecture(gjson.ParseBytes(config))
	settings.vocabulary(gjson.ParseBytes(tokenizer))

	var blocks [][]byte
	var offset uint64
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		t := tensors[name]
		data, kind := weights[t.Offsets[0]:t.Offsets[1]], tensorBF16
		if len(t.Shape) == 1 {
			data, kind = widen(data), tensorF32
		} else if strings.Contains(name, "q_proj") || strings.Contains(name, "k_proj") {
			interleave(data, headSize, int(t.Shape[1])*2)
		}
		slices.Reverse(t.Shape)
		index.text(tensorNames.Replace(name))
		index.put(uint32(len(t.Shape)), t.Shape, kind, offset)
		blocks = append(blocks, data, padding(len(data)))
		offset += uint64(len(data) + len(padding(len(data))))
	}
	head.put([]byte("GGUF"), uint32(ggufVersion), uint64(len(tensors)), settings.count, settings.Bytes(), index.Bytes())

	file, err := os.Create(target)
	if err != nil {
		return err
	}
	for _, block := range append([][]byte{head.Bytes(), padding(head.Len())}, blocks...) {
		if _, err = file.Write(block); err != nil {
			break
		}
	}
	return errors.Join(err, file.Close())
}

func readSafetensors(path string) (tensors map[string]tensor, weights []byte, err error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	if len(file) < 8 || binary.LittleEndian.Uint64(file) > uint64(len(file)-8) {
		return nil, nil, errors.New("not a safetensors file")
	}
	headerEnd := 8 + binary.LittleEndian.Uint64(file)
	if err := json.Unmarshal(file[8:headerEnd], &tensors); err != nil {
		return nil, nil, err
	}
	delete(tensors, "__metadata__")
	weights = file[headerEnd:]
	for name, t := range tensors {
		if t.Type != "BF16" || len(t.Shape) == 0 || t.Offsets[0] > t.Offsets[1] || t.Offsets[1] > uint64(len(weights)) {
			return nil, nil, fmt.Errorf("tensor %s is cut short, or not BF16", name)
		}
	}
	return tensors, weights, nil
}

// widen turns BF16 into F32, of which it is the upper half.
func widen(data []byte) []byte {
	var wide []byte
	for number := range slices.Chunk(data, 2) {
		wide = append(append(wide, 0, 0), number...)
	}
	return wide
}

// interleave shuffles the two halves of each attention head together, because
// llama.cpp rotates neighbouring rows where Transformers rotates rows half a head apart.
func interleave(data []byte, headSize, rowBytes int) {
	for head := range slices.Chunk(data, headSize*rowBytes) {
		for i, row := range slices.Collect(slices.Chunk(bytes.Clone(head), rowBytes)) {
			copy(head[(i%(headSize/2)*2+i/(headSize/2))*rowBytes:], row)
		}
	}
}

func padding(size int) []byte { return make([]byte, -size&(ggufAlignment-1)) }

type ggufBuffer struct {
	bytes.Buffer
	count uint64 // of settings
}

func (b *ggufBuffer) put(values ...any) {
	for _, value := range values {
		_ = binary.Write(b, binary.LittleEndian, value) // a buffer takes everything
	}
}

func (b *ggufBuffer) text(text string) { b.put(uint64(len(text)), []byte(text)) }

func (b *ggufBuffer) setting(key string, values ...any) {
	b.count++
	b.text(key)
	b.put(values...)
}

func (b *ggufBuffer) textSetting(key, text string) {
	b.setting(key, ggufString)
	b.text(text)
}

func (b *ggufBuffer) listSetting(key string, texts []string) {
	b.setting(key, ggufArray, ggufString, uint64(len(texts)))
	for _, text := range texts {
		b.text(text)
	}
}

func (b *ggufBuffer) architecture(config gjson.Result) (headSize int) {
	b.textSetting("general.architecture", "llama")
	for _, names := range [][2]string{
		{"llama.block_count", "num_hidden_layers"}, {"llama.context_length", "max_position_embeddings"},
		{"llama.embedding_length", "hidden_size"}, {"llama.feed_forward_length", "intermediate_size"},
		{"llama.attention.head_count", "num_attention_heads"}, {"llama.attention.head_count_kv", "num_key_value_heads"},
		{"tokenizer.ggml.bos_token_id", "bos_token_id"}, {"tokenizer.ggml.eos_token_id", "eos_token_id"},
	} {
		b.setting(names[0], ggufUint32, uint32(config.Get(names[1]).Uint()))
	}
	b.setting("llama.rope.freq_base", ggufFloat32, float32(config.Get("rope_theta").Float()))
	b.setting("llama.attention.layer_norm_rms_epsilon", ggufFloat32, float32(config.Get("rms_norm_eps").Float()))
	return int(config.Get("hidden_size").Int() / max(1, config.Get("num_attention_heads").Int()))
}

func (b *ggufBuffer) vocabulary(tokenizer gjson.Result) {
	const normal, control = 1, 3
	vocabulary := tokenizer.Get("model.vocab").Map()
	tokens, kinds := make([]string, len(vocabulary)), slices.Repeat([]int32{normal}, len(vocabulary))
	for token, id := range vocabulary {
		tokens[id.Int()] = token
	}
	for _, id := range tokenizer.Get("added_tokens.#.id").Array() {
		kinds[id.Int()] = control
	}
	var merges []string
	for _, merge := range tokenizer.Get("model.merges").Array() {
		merges = append(merges, merge.Str)
	}
	b.textSetting("tokenizer.ggml.model", "gpt2")
	b.textSetting("tokenizer.ggml.pre", "smollm")
	b.listSetting("tokenizer.ggml.tokens", tokens)
	b.listSetting("tokenizer.ggml.merges", merges)
	b.setting("tokenizer.ggml.token_type", ggufArray, ggufInt32, uint64(len(kinds)), kinds)
}
