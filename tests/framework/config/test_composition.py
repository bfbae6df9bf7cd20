from framework.config.composition import compose


def test_names_of_files_and_columns_arrive_as_written():
    names = {"train_file": "train (1).csv", "target": "Cena (zł)", "id": "2024", "positive": "01", "separator": "|"}
    words = ["experiment=examples/table", "data.dir=it's here"]
    config = compose([*words, *(f"++competition.{key}={value}" for key, value in names.items())])
    assert names.items() <= config["competition"].items() and config["data"]["dir"] == "it's here"
    config = compose([*words, "competition.target=[a,b]", "competition.id=null"])
    assert (config["competition"]["target"], config["competition"]["id"]) == (["a", "b"], None)
