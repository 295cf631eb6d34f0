import asyncio

from support.projects import examples, parser, stock


async def test_messages_that_arrive_together_are_parsed_as_they_are_alone(tmp_path):
    nlu = examples(
        go=["to [Bergen](city)", "take me to [Oslo](city)"],
        faq__hours=["when do you open", "opening hours"],
        faq__price=["what does it cost", "how much"],
    )
    parse = parser(tmp_path, config=stock("DIETClassifier", "ResponseSelector"), nlu=nlu)
    texts = ["to Oslo", "how much is it", "", "/go", "when do you close", "xqzv"]
    alone = [await parse(text) for text in texts]
    assert [result["intent"]["name"] for result in alone[:2]] == ["go", "faq"]
    assert await asyncio.gather(*map(parse, texts)) == alone
