"""Function words, such as "the" and "of". They show a text's language, and say nothing of its subject."""

# ruff: noqa: RUF001

from __future__ import annotations

from typing import NamedTuple


class Language(NamedTuple):
    code: str
    #: Letters that few other languages have.
    letters: str
    words: str


#: Each language, under the name of its Snowball stemmer.
LANGUAGES = {
    "arabic": Language(
        "ar",
        "ةيك",
        "في من على إلى الى عن أن ان التي الذي مع هذا هذه ما ماذا متى أين كيف لماذا كم هو هي هل كان كانت "
        "لا أو أي ذلك تم",
    ),
    "armenian": Language("hy", "", "և է են որ այս այն մի ու էր ինչ ինչպես համար հետ չի կամ"),
    "basque": Language(
        "eu",
        "",
        "eta da ez bat du dira ere zen dute edo baina hau hori izan behar dago daude egin zer nola non "
        "zein ditu baino",
    ),
    "catalan": Language(
        "ca",
        "àèòç·",
        "el la els les de del dels i que en un una per amb és són com més aquest aquesta però també què "
        "quan hi ha al als seva",
    ),
    "czech": Language(
        "cs",
        "ěřůýčšž",
        "a se na je že v ve s z k do pro jsou jako ale nebo také který která které jak kde kdy byl byla "
        "být není při po od jsem",
    ),
    "danish": Language(
        "da",
        "æøå",
        "og i at det er en et den til på af med for ikke der som har de fra kan skal hvad hvordan hvor "
        "efter blev være nogle meget mig op ud",
    ),
    "dutch": Language(
        "nl",
        "",
        "de het een en van in is dat op te zijn voor met niet aan er ook als bij naar uit wordt worden "
        "werd deze hoe wat waar welke maar heeft moet",
    ),
    "english": Language(
        "en",
        "",
        "a about after again all also am an and any are as at be because been before being between both "
        "but by can could did do does doing during each for from had has have having he her here hers him "
        "his how i if in into is it its just many me might more most much my no nor not of on once only "
        "or other our ours own s same shall she should so some such t than that the their theirs them "
        "then there these they this those through to too until us very was we were what when where which "
        "while who whom whose why will with would you your yours",
    ),
    "esperanto": Language(
        "eo",
        "ĉĝĥĵŝŭ",
        "la kaj de en estas al por kun ne ke mi vi li ĝi ili kiu kio kiel tiu tio sed aŭ estis pri ankaŭ",
    ),
    "estonian": Language(
        "et",
        "õäöü",
        "ja on ei et oli ka kui see mis aga või ning oma kes kuidas kus seda selle siis nad pole veel kõik",
    ),
    "finnish": Language(
        "fi",
        "äö",
        "ja on ei että oli se hän ovat kun tai mutta myös joka jotka mikä mitä miten missä kuin tämä sen "
        "ole jos kanssa sekä vain voi",
    ),
    "french": Language(
        "fr",
        "éèêàçœùû",
        "le la les de des du un une et est en que qui dans pour pas sur au aux avec ce cette sont par il "
        "elle nous vous ne se ou où quel quelle comment été être",
    ),
    "german": Language(
        "de",
        "äöüß",
        "der die das den dem des ein eine einer einen einem und ist sind nicht mit von zu zum zur im in "
        "auf für auch sich wird werden wurde wurden bei nach aus oder wie was wer wo wann welche welcher "
        "welches ich wir sie es dass wenn hat haben muss kann vom am als an",
    ),
    "greek": Language(
        "el",
        "",
        "και το η ο οι τα του της των την τον να σε με για από που είναι δεν θα στο στη στην ένα μια τι "
        "πώς ποιος ποια",
    ),
    "hindi": Language("hi", "", "के है में की और से का को हैं पर यह था थे लिए ने एक नहीं क्या कैसे कौन किस भी"),
    "hungarian": Language(
        "hu",
        "őűáéöü",
        "a az és hogy nem egy is van meg de csak már vagy volt kell mint ez azt ezt után hogyan hol "
        "melyik minden lehet vannak",
    ),
    "indonesian": Language(
        "id",
        "",
        "yang dan di dengan untuk dari ini itu tidak dalam pada ke akan adalah atau juga oleh ada bisa "
        "sudah harus apa bagaimana saya kami",
    ),
    "irish": Language(
        "ga",
        "áéíóú",
        "an na agus ar is tá go le ag sa ní bhí atá seo sé sí siad don chun nach ach cad conas níl",
    ),
    "italian": Language(
        "it",
        "àèìòù",
        "il lo la gli le di del della dei delle e è che un una per con non sono nel nella da al alla si "
        "anche più questo questa quale cosa dove come sul",
    ),
    "lithuanian": Language(
        "lt",
        "ąčęėįšųūž",
        "ir yra kad su iš į kaip bet ar tai buvo jis ji apie nuo iki prie kas kur kuris arba nėra taip "
        "reikia",
    ),
    "nepali": Language("ne", "", "र छ छन् हो मा को पनि यो भएको गर्न लागि थियो गरेको एक तथा कसरी हुन्छ छैन"),
    "norwegian": Language(
        "no",
        "æøå",
        "og i å det er en et den til på av med for ikke som har de fra kan skal hva hvordan hvor etter "
        "ble være noen mye meg opp ut",
    ),
    "persian": Language(
        "fa", "پچژگکی", "و در به از که را این با است برای آن یک می شود شده بود هم تا چه چگونه کجا ها"
    ),
    "polish": Language(
        "pl",
        "ąćęłńśźż",
        "i w z na się nie do to że jest są o jak ale po od przez dla czy lub oraz który która które gdzie "
        "jaki był była być",
    ),
    "portuguese": Language(
        "pt",
        "ãõçêáó",
        "o a as de do da dos das e é que em no na nos nas um uma para com não por são ao mais como foi "
        "qual onde quando pelo pela se",
    ),
    "romanian": Language(
        "ro",
        "ăâîșțşţ",
        "și şi în de la cu pe un o este sunt nu din pentru că să care mai sau fost ce cum unde când acest "
        "această ale",
    ),
    "russian": Language(
        "ru",
        "ыэё",
        "и в во не на с со что как по из за от до для о об у к а но или это он она они мы вы я был была "
        "было были при кто где когда какой какая какие каком сколько почему ли же",
    ),
    "serbian": Language(
        "sr",
        "ćđčšžјљњћђџ",
        "i je u da se na za su od sa koji koja koje kao ali ili nije što šta kako gde biti bio iz и је у "
        "да се на за су од са који која које као али или није што шта како",
    ),
    "sesotho": Language(
        "st", "", "le ho ka ba ya wa tsa ha ke hore ena kapa empa moo bona hona tse eng jwang haholo"
    ),
    "spanish": Language(
        "es",
        "ñ¿¡áéíóú",
        "el la los las de del y que en un una es por con para se al lo como más su sus pero está están "
        "fue qué cómo cuál dónde cuándo quién hay este esta",
    ),
    "swedish": Language(
        "sv",
        "åäö",
        "och i att det är en ett den till på av med för inte som har de från kan ska vad hur var efter "
        "blev vara eller när jag också",
    ),
    "tamil": Language("ta", "", "ஒரு மற்றும் இந்த அந்த இது என்று என்ன எப்படி உள்ள அல்லது இல்லை"),
    "turkish": Language(
        "tr",
        "ğışçöü",
        "ve bir bu için ile da de çok daha olarak olan gibi ama veya değil nasıl nedir hangi nerede sonra "
        "kadar her şu mi",
    ),
    "yiddish": Language("yi", "װױײ", "און די דער דאס דאָס איז פון פֿון אין מיט ניט נישט צו זיך וואס וואָס"),
}
