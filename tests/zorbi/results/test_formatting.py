from zorbi.results.formatting import format_percentage


def test_a_percentage_is_never_rounded_to_0_or_100():
    percentages = [format_percentage(share) for share in (0, 1e-5, 0.125, 0.99999, 1)]

    assert percentages == ["0%", "under 0.1%", "12.5%", "over 99.9%", "100%"]
