package llm

import (
	"encoding/json"
	"strings"
	"testing"

	"agentutils/lib/event"
	"agentutils/lib/llmtest"
)

func streamOf(chunks ...string) llmtest.Reply {
	return llmtest.Reply{Body: "data: " + strings.Join(chunks, "\r\n\r\ndata: ")}
}

func callChunk(call string) string { return `{"choices":[{"delta":{"tool_calls":[` + call + `]}}]}` }

const stopChunk = `{"choices":[{"finish_reason":"stop"}]}`

func TestCallsFromCarelessServers(t *testing.T) {
	for name, calls := range map[string][]string{
		"no index":        {`{"id":"a","function":{"name":"x","arguments":"{\"n\""}}`, `{"function":{"arguments":":1}"}}`, `{"id":"b","function":{"name":"y","arguments":"{}"}}`},
		"one index":       {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\":1}"}}`, `{"index":0,"id":"b","function":{"name":"y"}}`},
		"no ids":          {`{"function":{"name":"x","arguments":{"n":1}}}`, `{"function":{"name":"y","arguments":null}}`},
		"one id":          {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\":1}"}}`, `{"index":1,"id":"a","function":{"name":"y"}}`},
		"interleaved":     {`{"index":0,"id":"a","function":{"name":"x"}}`, `{"index":1,"id":"b","function":{"name":"y"}}`, `{"index":0,"function":{"arguments":"{\"n\":1}"}}`},
		"repeated names":  {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\""}}`, `{"index":0,"id":"a","function":{"name":"x","arguments":":1}"}}`, `{"index":1,"function":{"name":"y"}}`},
		"a trailing name": {`{"index":0,"id":"a","function":{"name":"x","arguments":"{\"n\":1}"}}`, `{"index":0,"function":{"name":"x","arguments":""}}`, `{"index":1,"function":{"name":"y"}}`},
	} {
		var chunks []string
		for _, call := range calls {
			chunks = append(chunks, callChunk(call))
		}
		client, _ := clientOf(t, "chat", streamOf(append(chunks, stopChunk)...))
		ids := map[string]bool{"": true}
		for range 2 {
			reply, _ := mustStream(t, client, asking(user("go")))
			var got string
			for _, call := range reply.ToolCalls {
				equal(t, name+": the id is empty or used", ids[call.ID], false)
				ids[call.ID], got = true, got+call.Name+string(call.Arguments)
			}
			equal(t, name, got, `x{"n":1}y{}`)
		}
	}
}

func TestUsageIsEstimatedWhenNoneComes(t *testing.T) {
	client, _ := clientOf(t, "chat", streamOf(`{"choices":[{"delta":{"content":"`+strings.Repeat("word", 100)+`"}}]}`, "[DONE]"))
	reply, _ := mustStream(t, client, asking(user(strings.Repeat("word", 1000))))
	if usage := reply.Usage; usage.Input < 1000 || usage.Input > 1200 || usage.Output != 100 {
		t.Errorf("got %+v", usage)
	}
}

func TestAReplyThatFillsTheLimitIsCutWhateverTheServerSays(t *testing.T) {
	for _, cut := range []llmtest.Reply{llmtest.Use("bash", ""), llmtest.Say("Once upon a")} {
		client, _ := clientOf(t, "responses", cut)
		request := asking(user("go"))
		request.MaxOutput = llmtest.DefaultUsage.Output
		reply, _ := mustStream(t, client, request)
		equal(t, "stop", reply.Stop, event.StopLength)
		equal(t, "calls", len(reply.ToolCalls), 0)
	}
}

func TestGeminiEndings(t *testing.T) {
	client, _ := clientOf(t, "gemini", streamOf(`{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`), streamOf(`{"promptFeedback":{"blockReason":"OTHER"}}`))
	reply, events := mustStream(t, client, asking(user("go")))
	contains(t, events.joined(event.TypeRetry), "MALFORMED_FUNCTION_CALL")
	equal(t, "stop", reply.Stop, event.StopRefusal)
}

func TestInterleavedThinkingGoesBackInOrder(t *testing.T) {
	blocks := []string{
		`{"type":"redacted_thinking","data":"x"}`, `{"type":"text","text":"One."}`,
		`{"type":"thinking","thinking":"","signature":"y"}`, `{"type":"text","text":"Two."}`,
	}
	var chunks []string
	for _, block := range blocks {
		chunks = append(chunks, `{"type":"content_block_start","content_block":`+block+`}`)
	}
	client, _ := clientOf(t, "anthropic", streamOf(append(chunks, `{"type":"message_stop"}`)...))
	reply, _ := mustStream(t, client, asking(user("go")))
	contains(t, sent(client, asking(user("go"), reply, user("more"))), strings.Join(blocks, ","))
}

// FuzzDecode checks that whatever a server says can be stored and sent back.
func FuzzDecode(f *testing.F) {
	f.Add(callChunk(`{"id":"a","extra_content":{},"function":{"name":"x","arguments":"{"}}`) + "\n" + `{"choices":[{"delta":{"reasoning_details":[7,{"signature":"s"}]}}]}`)
	f.Add(`{"type":"content_block_start","content_block":{"type":"thinking"}}` + "\n" + `{"type":"content_block_delta","delta":{"thinking":"é","signature":"s"}}`)
	f.Add(`{"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"x"}}` + "\n" + `{"type":"response.output_text.delta","delta":"\ud800"}`)
	f.Add(`{"candidates":[{"content":{"parts":[{"text":" ","thoughtSignature":"s"},{"functionCall":{"args":5}}]}}]}`)
	var models []Model
	for _, api := range apis {
		models = append(models, modelAt(f, api, "http://model.invalid"))
	}
	f.Fuzz(func(t *testing.T, stream string) {
		for _, model := range models {
			client, answer := NewClient(model), &reply{emit: func(event.Event) {}}
			for line := range strings.SplitSeq(stream, "\n") {
				client.decode(line, answer)
			}
			message := throughTheLog(t, client.finish(answer, Request{}, requestBody{}))
			if body := sent(client, asking(user("go"), message)); !json.Valid([]byte(body)) {
				t.Fatal(body)
			}
		}
	})
}
