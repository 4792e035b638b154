"""`Memory.tools` as plain functions, and inside real agent loops whose model follows a script."""

import asyncio
import inspect
import json
from concurrent.futures import ThreadPoolExecutor

from fake_secrets import fake_cases

from support import texts

LESSON = "The e2e tests hang unless redis is running."
SCRIPT = [
    ("remember", {"text": LESSON, "when": ["why is CI stuck?"]}),
    ("apply", {"changes": json.dumps([{"text": "Prices are in cents."}])}),
    ("show", {"name": "nothing-by-that-name"}),
    ("recall", {"query": "hanging tests"}),
]


def check_answers(answers, memory):
    assert "status: added" in answers[0] and "status: applied" in answers[1]
    assert answers[2].startswith("error (not_found)")
    assert answers[3].startswith("<memory-data") and LESSON in answers[3]
    assert sorted(texts(memory.list())) == ["Prices are in cents.", LESSON]


def test_the_tools_are_plain_documented_functions(memory):
    tools = {tool.__name__: tool for tool in memory.tools()}

    assert all(inspect.isfunction(tool) and tool.__doc__ for tool in tools.values())
    check_answers([tools[name](**arguments) for name, arguments in SCRIPT], memory)


def test_show_opens_several_entries(memory):
    ids = [memory.remember(text).entry.id for text in (LESSON, "Prices are in cents.")]
    show = next(tool for tool in memory.tools() if tool.__name__ == "show")

    answer = show(f"{ids[0][:6]} {ids[1]}")

    assert LESSON in answer and "cents" in answer


def test_a_refusal_is_text_that_holds_no_secret(memory):
    sentence, value = fake_cases()["password"]
    remember = next(tool for tool in memory.tools() if tool.__name__ == "remember")

    assert remember(sentence).startswith("error (secret)") and value not in remember(sentence)


def test_calls_in_several_threads_each_get_their_own_warnings(memory):
    remember = next(tool for tool in memory.tools() if tool.__name__ == "remember")
    days = [f"2020-01-0{day}" for day in range(1, 7)]

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda day: remember(f"Closed on {day}.", expires=day), days))

    assert [answer.partition("\nwarning: ")[2][:10] for answer in answers] == days
    assert all(answer.count("warning: ") == 1 for answer in answers)


def test_in_a_langgraph_loop(memory, framework):
    agents = framework("langchain.agents")
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool

    offered = {}

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            offered.update({tool.name: convert_to_openai_tool(tool)["function"] for tool in tools})
            return self

    calls = [AIMessage("", tool_calls=[{"name": name, "args": args, "id": name}]) for name, args in SCRIPT]
    graph = agents.create_agent(Scripted(messages=iter([*calls, AIMessage("Done.")])), memory.tools())

    messages = graph.invoke({"messages": [("user", "Remember this.")]})["messages"]

    check_answers([message.content for message in messages if message.type == "tool"], memory)
    assert "error message" in offered["recall"]["parameters"]["properties"]["query"]["description"]


def test_in_an_openai_agents_loop(memory, framework):
    agents = framework("agents")
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

    done = ResponseOutputText(type="output_text", text="Done.", annotations=[])
    turns = iter(
        [
            *(
                ResponseFunctionToolCall(
                    type="function_call", name=name, call_id=name, arguments=json.dumps(args)
                )
                for name, args in SCRIPT
            ),
            ResponseOutputMessage(
                id="end", type="message", role="assistant", status="completed", content=[done]
            ),
        ]
    )

    class Scripted(agents.Model):
        async def get_response(self, *_, **__):
            return agents.ModelResponse(output=[next(turns)], usage=agents.Usage(), response_id=None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    tools = [agents.function_tool(tool) for tool in memory.tools()]  # with strict schemas
    agent = agents.Agent(name="test", model=Scripted(), tools=tools)

    run = asyncio.run(
        agents.Runner.run(agent, "Remember this.", run_config=agents.RunConfig(tracing_disabled=True))
    )

    check_answers([item.output for item in run.new_items if item.type == "tool_call_output_item"], memory)
    assert "error message" in tools[1].params_json_schema["properties"]["query"]["description"]
