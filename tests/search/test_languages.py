import subprocess
import sys

import pytest

import leangraph
from leangraph._search.prompts import has_subject

# For each language: facts with another form of one of their words, and prompts that share only
# function words with the facts.
LANGUAGES = {
    "arabic": (
        {"خادم": "الخادم في الطابق الثاني", "المهندسين": "يعمل المهندسون من المنزل"},
        ["اكتب قصيدة عن القطة في الحديقة"],
    ),
    "czech": (
        {"smlouvami": "Smlouva je v horní zásuvce", "tiskárnu": "Tiskárna stojí na chodbě"},
        ["Proč je kočka na střeše?"],
    ),
    "danish": (
        {"nøglerne": "En nøgle ligger i skuffen", "regninger": "Regningen er sendt til kunden"},
        ["Hvorfor er katten ikke i haven?"],
    ),
    "dutch": (
        {"huizen": "Het huis heeft een lift", "facturen": "De factuur gaat naar de klant"},
        ["Schrijf een gedicht voor de kat"],
    ),
    "finnish": (
        {"palvelimella": "Palvelimen levy on täynnä", "laskuja": "Laskut maksetaan perjantaina"},
        ["Miksi taivas on sininen ja kirkas?"],
    ),
    "french": (
        {"déployer": "Le site est déployé par une tâche", "journal": "Les journaux sont purgés"},
        ["Écris un poème pour le chat", "Qu'est-ce que les oiseaux mangent ?"],
    ),
    "german": (
        {"Büchern": "Das Buch liegt in der Ablage", "Verträge": "Die Frist des Vertrags endet"},
        ["Warum ist das Meer nicht grün?"],
    ),
    "greek": (
        {"τιμολόγια": "Το τιμολόγιο είναι στο συρτάρι", "πελατών": "Ο πελάτης πληρώνει με κάρτα"},
        ["Γράψε ένα ποίημα για το φεγγάρι"],
    ),
    "hebrew": (
        {"שרת": "השרת נמצא על המדף", "מסמכים": "המסמך של הצוות נשמר בתיקייה"},
        ["כתוב שיר על החתול של השכן"],
    ),
    "hindi": (
        {"किताबों": "किताबें अलमारी में हैं", "कमरा": "कमरे की चाबी दराज़ में है"},
        ["बिल्ली बगीचे में क्यों है"],
    ),
    "hungarian": (
        {"számlákat": "A számla a fiókban van", "szerverek": "A szerveren egy tűzfal fut"},
        ["Írj egy verset a macskáról"],
    ),
    "indonesian": (
        {"kirimkan": "Faktur dikirim ke pelanggan dengan pos", "bayar": "Pembayaran di kasir"},
        ["Tulis puisi dengan kucing di taman"],
    ),
    "italian": (
        {"fatture": "La fattura è nel cassetto", "pubblicare": "Pubblichiamo il sito di notte"},
        ["Scrivi una poesia per il gatto di Anna"],
    ),
    "polish": (
        {"umowami": "Umowa jest w szufladzie", "drukarki": "Drukarka stoi na korytarzu"},
        ["Dlaczego kot jest na dachu?", "kot w butach"],
    ),
    "portuguese": (
        {"configurações": "A configuração fica no cofre", "enviar": "Enviamos os boletos por fax"},
        ["Escreva um poema para os gatos no jardim"],
    ),
    "romanian": (
        {"facturile": "Factura este în sertar", "clientului": "Clientul este la subsol"},
        ["De ce este pisica în grădină?"],
    ),
    "russian": (
        {"тестовая": "Тестовый стенд стоит в подвале", "очередью": "Задача не попадает в очередь"},
        ["Почему кошка не спит в саду?"],
    ),
    "spanish": (
        {"migraciones": "La migración corre por la noche", "guardar": "Guardamos las copias"},
        ["¿Por qué las aves cantan en la selva?"],
    ),
    "swedish": (
        {"nycklarna": "Två nycklar finns i en låda", "fakturor": "Fakturan är skickad till kunden"},
        ["Varför är katten inte i trädgården?"],
    ),
    "turkish": (
        {"sunuculardan": "Sunucuda bir yedek var", "kitabı": "Kitaplar ve dergiler rafta"},
        ["Kedi ve köpek için bir şiir yaz"],
    ),
}
ENGLISH = [
    "Workers die when the queue is full",
    "The war file is built by the release job",
    "Scripts live in the bin folder",
    "The man page is generated",
    "Each os has its own runner",
    "We import the data on Mondays",
    "The van is insured until June",
]


def memory(*facts):
    graph = leangraph.open(":memory:")
    for fact in facts:
        graph.remember(fact)
    return graph


def found(graph, query):
    return [hit.fact.text for hit in graph.recall(query).hits]


@pytest.fixture(scope="module")
def mixed():
    return memory(*ENGLISH, *(fact for facts, _ in LANGUAGES.values() for fact in facts.values()))


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_forms_of_a_word_find_each_other_alone_and_in_a_mixed_memory(language, mixed):
    facts, _ = LANGUAGES[language]
    alone = memory(*facts.values())
    for query, fact in facts.items():
        assert found(alone, query)[:1] == [fact]
        assert not alone.recall(query).corrected
        assert fact in found(mixed, query)


@pytest.mark.parametrize("language", LANGUAGES)
def test_function_words_bring_nothing(language, mixed):
    facts, unrelated = LANGUAGES[language]
    for graph in (memory(*facts.values()), mixed):
        assert [found(graph, prompt) for prompt in unrelated] == [[]] * len(unrelated)


def test_the_facts_tell_the_language_of_a_query_that_is_too_short_to_show_it():
    graph = memory("Die Frist des Vertrags endet", "The launcher is written in Go")
    assert found(graph, "die Katze") == []


@pytest.mark.parametrize("fact", ENGLISH)
def test_an_english_word_counts_although_another_language_has_it_as_a_stop_word(fact, mixed):
    [word] = set(fact.split()) & {"die", "war", "bin", "man", "os", "data", "van"}
    for query in (word, f"{word} details", f"tell me about the {word}"):
        assert fact in found(mixed, query)


def test_the_rules_of_other_languages_are_not_applied_to_english_facts(mixed):
    assert found(mixed, "jobben") == []
    assert found(memory("The data is in the base image", "Der Test ist rot"), "database") == []


@pytest.mark.parametrize(
    ("query", "fact", "other"),
    [
        ("Wann beginnt das Jahr?", "Das Jahr endet im Juni", "Das Lager ist voll"),
        ("¿Cuál es el estado?", "El estado se guarda en disco", "El perro es negro"),
        ("Как зовут город?", "Наш город стоит на реке", "Как дела у кошки"),
        ("Onde fica o trabalho?", "O trabalho roda de noite", "O gato dorme"),
    ],
)
def test_a_noun_that_a_published_list_has_as_a_stop_word_is_found(query, fact, other):
    assert memory(fact, other).context(query).hits[0].fact.text == fact


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("ışık", "IŞIK panelden ayarlanır"),
        ("yazici", "Yazıcı ikinci katta"),
        ("izin", "İzin formu portalda"),
        ("المكتب", "الْمَكْتَبُ مغلق"),
        ("ارشيف", "أرشيـــف الفواتير"),
        ("مدرسه", "مدرسة جديدة"),
        ("2026", "ميزانية ٢٠٢٦"),
        ("שלום", "שָׁלוֹם לכולם"),
        ("lodz", "Biuro: Łódź"),
    ],
)
def test_the_forms_of_a_letter_are_one_letter(query, fact):
    assert found(memory(fact, "unrelated"), query) == [fact]


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("Reisekosten", "Die Kosten der Reise trägt die Firma"),
        ("Wann ist die Heizungswartung?", "Die Wartung der Heizung ist im Oktober"),
        ("Schulbuch", "Das Buch gehört der Schule"),
        ("Kundendatenbankserver", "Der Server mit der Datenbank der Kunden"),
        ("Raum", "Der Serverraum ist im Keller"),
        ("Verträge", "Der Mietvertrag läuft aus"),
        ("vergaderruimte", "De ruimte om te vergaderen is boven"),
        ("fietssleutel", "De sleutel van de fiets ligt in de la"),
        ("datum", "De leverdatum is vrijdag"),
    ],
)
def test_a_compound_and_its_parts_find_each_other(query, fact):
    graph = memory(fact, "Die Kantine öffnet um zwölf", "The printer is on the first floor")
    assert [hit.fact.text for hit in graph.context(query).hits] == [fact]


@pytest.mark.parametrize("name", ["C", "C++", "C#", "F#"])
def test_languages_whose_names_differ_by_a_sign_are_told_apart(name):
    graph = memory(*(f"One part is written in {each}." for each in ["C", "C++", "C#", "F#"]))
    for query in (name, f"what is written in {name}?"):
        assert found(graph, query)[0] == f"One part is written in {name}."


@pytest.mark.parametrize(
    "prompt", ["sí, adelante", "mach das", "ja, bitte", "oui, merci", "да, давай", "ok, danke"]
)
def test_filler_in_other_languages_has_no_subject(prompt):
    assert not has_subject(prompt)


@pytest.mark.parametrize("prompt", ["mach das Backup", "war", "man bin", "José", "data", "сервер"])
def test_a_short_prompt_with_a_content_word_has_a_subject(prompt):
    assert has_subject(prompt)


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_english_does_not_wait_for_the_lists_of_stop_words():
    assert run(f"""
import sys, leangraph
graph = leangraph.open(":memory:")
for fact in {[*ENGLISH, "The de-duplication job runs in LA"]}:
    graph.remember(fact)
for query in ("why do workers die?", "war file", "unheard-of scripting", "is the café open?"):
    graph.context(query)
print(sys.modules["leangraph._text.languages"]._published_stop_words.cache_info().currsize)
""") == ["0"]


def test_words_are_stemmed_without_the_compiled_stemmer():
    assert run("""
import sys
sys.modules["Stemmer"] = None
import leangraph
graph = leangraph.open(":memory:")
graph.remember("The policies changed")
graph.remember("Das Buch liegt im Regal")
print(*(graph.context(query).hits[0].fact.text.split()[1] for query in ("policy", "Buechern")))
""") == ["policies", "Buch"]
