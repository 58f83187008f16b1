from zorbi.reports.page import Page


def test_a_page_escapes_all_text():
    text = '<i>"&'
    page = Page(text, text)
    for append_element in page.heading, page.lead, page.paragraph, page.warning:
        append_element(text)
    page.bullets([text])
    page.key_figures({text: text})
    page.table([text], [[text]])

    assert "<i>" not in page.html()
    assert page.html().count("&lt;i&gt;&quot;&amp;") == 12


def test_a_page_inlines_its_stylesheet():
    assert "<style>\nbody {" in Page("Title").html()
