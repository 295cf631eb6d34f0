"""Components and policies that Rasa had, and what takes the place of each."""

# In Rasa 2 these did the same work as their successors, so a config may keep them.
RENAMED = {
    "ConveRTTokenizer": "WhitespaceTokenizer",
    "LanguageModelTokenizer": "WhitespaceTokenizer",
    "DucklingHTTPExtractor": "DucklingEntityExtractor",
}

_USE_ENCODER = "Put SentenceEncoderFeaturizer in its place."
_USE_DIET = "Put DIETClassifier in its place."
_ADVICE = {
    "ConveRTFeaturizer": _USE_ENCODER,
    "HFTransformersNLP": "Remove it, and give its options to LanguageModelFeaturizer.",
    "MitieNLP": "Remove it, and replace the MITIE components after it.",
    "MitieTokenizer": "Put WhitespaceTokenizer in its place.",
    "MitieFeaturizer": _USE_ENCODER,
    "MitieIntentClassifier": _USE_DIET,
    "MitieEntityExtractor": "Put CRFEntityExtractor in its place.",
    "EmbeddingIntentClassifier": _USE_DIET,
    "FormPolicy": "Use RulePolicy, with a rule that starts each form and one that follows it.",
    "MappingPolicy": "Use RulePolicy, with a rule for each intent that has 'triggers'.",
    "FallbackPolicy": "Use RulePolicy and FallbackClassifier, with a rule for 'nlu_fallback'.",
    "TwoStageFallbackPolicy": (
        "Use RulePolicy and FallbackClassifier, with a rule that answers 'nlu_fallback' "
        "with 'action_two_stage_fallback'."
    ),
    **dict.fromkeys(
        ("KerasPolicy", "EmbeddingPolicy", "SklearnPolicy"), "Put TEDPolicy in its place."
    ),
}


def advice_for(name: str) -> str | None:
    return next((fix for old, fix in _ADVICE.items() if old.lower() == name.lower()), None)
